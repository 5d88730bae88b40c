//! The value of an axis, from its type: `axis::<B, _>().__shapewise_marked()`.

use super::habits::Tensors;
use crate::shape::axis::{Dim, Independent, Shard};
use crate::shape::rules::{Decoy, Never};

/// `Out` is `A`, and stays unknown if that is refused, which silences the call that it is passed to.
#[diagnostic::on_unimplemented(
    message = "`{A}` is not an axis",
    label = "a generic axis needs the bound `{A}: Axis`",
    note = "any other axis is declared with `axes!`",
    note = "error index: not-an-axis"
)]
pub trait Names<A, Out> {
    fn value() -> Out;
}
#[diagnostic::do_not_recommend]
impl<A: Default> Names<A, A> for Tensors {
    #[inline]
    fn value() -> A {
        A::default()
    }
}
#[diagnostic::do_not_recommend]
impl<A: Never + Default> Names<A, (Decoy, A)> for Tensors {
    fn value() -> (Decoy, A) {
        unreachable!("nothing implements `Never`")
    }
}

/// The value of an axis, which a generic parameter does not otherwise have.
#[inline]
pub fn axis<A, Out>() -> Out
where
    Tensors: Names<A, Out>,
{
    Tensors::value()
}

/// Follows [`axis`]. An independent axis has an inherent method of this name, which gives its marked value.
pub trait Unmarked: Sized {
    #[doc(hidden)]
    #[inline]
    fn __shapewise_marked(self) -> Self {
        self
    }

    /// Stands in for the method that a sharded axis has.
    #[doc(hidden)]
    #[inline]
    fn __shapewise_whole(self) -> Self {
        self
    }
}
impl<A> Unmarked for A {}

#[diagnostic::on_unimplemented(
    message = "this operation needs all of the axis `{A}`, but `{Self}` is only this process's part",
    label = "the other positions are on other processes",
    note = "gather it first, as in `x.all_gather({Self})`, and name `{A}` here; `shard({A})` cuts a result again",
    note = "error index: sharded-axis"
)]
pub trait IsWhole<A> {}

impl<A, G> Shard<A, G> {
    #[doc(hidden)]
    pub fn __shapewise_whole(self) -> Self
    where
        Self: IsWhole<A>,
    {
        self
    }
}

/// The value of an axis, which hands its mark on to the axis's shard.
pub trait Marks<S> {
    type Out;
    fn mark(shard: S) -> Self::Out;
}
impl<A: Dim, S> Marks<S> for A {
    type Out = S;
    fn mark(shard: S) -> S {
        shard
    }
}
impl<A, S> Marks<S> for Independent<A> {
    type Out = Independent<S>;
    fn mark(_: S) -> Independent<S> {
        Independent::__NEW
    }
}

#[inline]
pub fn marked_like<S, M: Marks<S>>(shard: S, _whole: M) -> M::Out {
    M::mark(shard)
}
