//! Axes whose positions are spread over processes.
//!
//! As with an independent axis, no bound can tell a sharded one, since it may stand for any generic axis. So `Shard::<B>`
//! as a value has a type of its own, and `tensor!` asks the type for a method that only `Shard` has.

use super::{Axis, AxisInfo, Dim, FixedAxis, HasLen, NoParts, ProductOf, SumOf};
use crate::shape::No;
use shapewise_kernels::processes::Groups;
use std::convert::Infallible;
use std::fmt::{self, Debug};
use std::hash::Hash;
use std::marker::PhantomData;

/// Some of a job's processes, across which an axis can be [sharded](Shard). Only the library implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a group of processes",
    note = "the groups are `World`, `Outer` and `Inner`, in `shapewise::processes`",
    note = "error index: sharded-axis"
)]
pub trait Group: Copy + Debug + Default + Eq + Hash + Send + Sync + 'static + Directions {
    /// This process's number in the group, from 0.
    #[must_use]
    fn rank(self) -> usize {
        Self::DIRECTIONS.rank()
    }

    /// How many processes the group has.
    #[must_use]
    fn size(self) -> usize {
        Self::DIRECTIONS.size()
    }
}

/// Seals [`Group`].
pub trait Directions {
    #[doc(hidden)]
    const DIRECTIONS: Groups;
}

macro_rules! groups {
    ($($(#[$doc:meta])* $Name:ident = $directions:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $Name;

        impl Directions for $Name {
            const DIRECTIONS: Groups = Groups::$directions;
        }

        #[diagnostic::do_not_recommend]
        impl Group for $Name {}
    )*};
}

groups! {
    /// Every process of the job.
    World = WORLD;
    /// This process and its neighbours, as many as [`arrange`](crate::processes::arrange) says. They usually share a
    /// machine, so this is the group for heads and hidden units.
    Inner = INNER;
    /// The processes that have this one's rank in their [`Inner`] group. It is the group for the batch.
    Outer = OUTER;
}

/// The axis `A`, of which each process of the group `G` holds a part. As a value outside [`tensor!`](crate::tensor), it is
/// spelled `Shard::<A>`.
///
/// An operation gives what it would give on all of `A`. A size, as in `Shard::<A>::of(32)` or `x.len(Shard::<A>)`, is
/// that of the whole axis. See [`processes`](crate::processes).
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { B, F = 2 }
/// let w = tensor!([F] = [1.0, 2.0]).requires_grad();
/// let x: Tensor![Shard<B>, F] = tensor!([B, F] = [[1.0, 0.0], [3.0, 4.0]]).shard(B);
/// let loss = tensor!(x.dot(w, F).mean(Shard<B>));
/// assert_eq!((loss.item(), loss.backward().of(&w).to_vec()), (6.0, vec![2.0, 2.0]));
/// ```
///
/// An operation that needs the whole axis is refused:
///
/// ```compile_fail,E0080
/// # use shapewise::prelude::*;
/// # axes! { B }
/// let sorted = zeros(Shard::<B>::of(4)).sort(Shard::<B>);
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Shard<A, G = World> {
    parts: PhantomData<(A, G)>,
}

/// What `Shard::<A>` stands for as an argument.
// A unit struct cannot have a parameter, but a unit variant can; the glob below puts it beside the type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ShardName<A, G = World> {
    #[doc(hidden)]
    Shard,
    #[doc(hidden)]
    __NeverShard(PhantomData<(A, G)>, Infallible),
}
#[doc(hidden)]
pub use self::ShardName::*;

impl<A: Axis, G: Group> Debug for Shard<A, G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", Self::INFO)
    }
}

impl<A: Axis, G: Group> Debug for ShardName<A, G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Shard::<A, G>::AXIS.fmt(f)
    }
}

impl<A: Axis, G: Group> Dim for Shard<A, G> {
    const INFO: AxisInfo = A::INFO.sharded(G::DIRECTIONS);
    type Size = A::Size;
    type DeclaredSize = A::DeclaredSize;
    type Parts = <A::Parts as Declaration>::Sharded<G>;
    type IsOne = No;
}

impl<A: Axis, G: Group> Axis for Shard<A, G> {
    const AXIS: Self = Self { parts: PhantomData };
}

impl<A: FixedAxis, G: Group> HasLen for Shard<A, G> {}

/// How an axis is declared.
pub trait Declaration {
    /// That of its shard. A product is cut along its first factor, so that each part holds whole rows of the others.
    type Sharded<G>: Declaration;
}

impl Declaration for NoParts {
    type Sharded<G> = Self;
}

impl<Parts> Declaration for SumOf<Parts> {
    type Sharded<G> = NoParts;
}

macro_rules! products {
    ($rank:ident:) => {};
    ($rank:ident: $first:ident $($other:ident)*) => {
        impl<$first, $($other),*> Declaration for ProductOf<($first, $($other,)*)> {
            type Sharded<Across> = ProductOf<(Shard<$first, Across>, $($other,)*)>;
        }
    };
}
crate::shape::each_rank!(products);
