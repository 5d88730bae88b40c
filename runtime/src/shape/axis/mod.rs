//! Axes as types.

mod argument;
mod independent;
mod info;
mod shard;

use crate::shape::size::{Fixed, Known, Size};
use crate::shape::{Flag, No, Yes};
pub(crate) use argument::Axes;
pub use argument::{AxisArg, AxisList, AxisName, AxisNames, Extent, Measured, SizedAxis};
pub use independent::{Independent, across};
pub use info::AxisInfo;
pub(crate) use info::write_shape;
pub use shard::{Declaration, Group, Inner, Outer, Shard, ShardName, World};
use std::fmt::Debug;
use std::marker::PhantomData;

/// Anything that can stand in a shape: an [`Axis`], or the bare `1`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an axis",
    note = "declare axes with `axes!`; a generic one needs the bound `{Self}: Axis`",
    note = "error index: not-an-axis"
)]
pub trait Dim:
    AxisArg<Axis = Self> + AxisList<Shape = (Self,), Names = Self> + Default + Debug + Send + Sync + 'static
{
    /// The axis at run time.
    const INFO: AxisInfo;
    /// The size, for arithmetic.
    type Size: Size;
    /// The size in a form fit for error messages.
    type DeclaredSize;
    /// `ProductOf<(H, Dh)>` for `D = H * Dh`, `SumOf<..>` likewise, or else `NoParts`.
    type Parts: Declaration;
    /// Whether this is the bare `1`.
    type IsOne: Flag;
}

/// The declaration of an axis that is a product of axes.
pub struct ProductOf<Parts>(PhantomData<Parts>);
/// The declaration of an axis that is a sum of axes.
pub struct SumOf<Parts>(PhantomData<Parts>);
/// The declaration of any other axis.
pub struct NoParts;

/// A named axis. [`axes!`](crate::axes) declares one, and is the only way to implement this trait.
///
/// As a bound, it is all that a function needs in order to be generic over a name:
///
/// ```
/// # use shapewise::prelude::*;
/// fn centre<N: Axis, F: Axis>(x: &Tensor![N, F]) -> Tensor![N, F] {
///     tensor!(x - x.mean(F))
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a named axis",
    note = "declare axes with `axes!`; a generic one needs the bound `{Self}: Axis`",
    note = "error index: not-an-axis"
)]
// The bound on `IsOne` lets generic code prove that an axis is not the bare `1`.
pub trait Axis: Dim<IsOne = No> {
    /// The axis as a value, for passing a generic axis outside [`tensor!`](crate::tensor): `x.sum(A::AXIS)`.
    const AXIS: Self;

    /// The axis with a size, which is how a run-time axis gets one: `zeros((B::of(32), D))`.
    ///
    /// # Panics
    ///
    /// If the axis is declared with another size.
    #[must_use]
    #[track_caller]
    fn of(len: usize) -> Extent<Self> {
        Extent::new(len)
    }
}

/// An axis whose size is in its declaration. Nothing else can make an axis fixed:
///
/// ```compile_fail,E0277
/// # use shapewise::prelude::*;
/// axes! { B }
/// impl FixedAxis for B {}
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not declared with a fixed size",
    note = "read a run-time size from a tensor, with `x.len({Self})`",
    note = "error index: missing-size"
)]
pub trait FixedAxis: Axis + HasLen {
    /// The declared size.
    const LEN: usize = <Self::Size as Size>::OR_ZERO;
}
#[diagnostic::do_not_recommend]
impl<A: HasLen> FixedAxis for A {}

/// `axes!` implements this for each axis that has a size. For `B::LEN`, rustc shows a trait's own message only if
/// that trait is all that is missing.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no `LEN`, since it is not declared with a fixed size",
    label = "its size is known only at run time",
    note = "read it from a tensor, with `x.len({Self})`; a generic axis may have the bound `{Self}: FixedAxis` (error index: missing-size)"
)]
pub trait HasLen: Axis {}
impl<A: FixedAxis> HasLen for Twin<A> {}

/// The anonymous axis of size 1. The macros spell it `1`.
///
/// It is there to describe data that arrives as a column. It never stretches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct One;

impl Dim for One {
    const INFO: AxisInfo = AxisInfo::declare::<Self::Size>("1", module_path!());
    type Size = Known<typenum::U1>;
    type DeclaredSize = Fixed<1>;
    type Parts = NoParts;
    type IsOne = Yes;
}

/// The run-time axis into which [`lift`](crate::Tensor::lift) folds all the axes that it was not asked about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rest;

/// Makes a unit struct a run-time axis of the library's own.
macro_rules! run_time_axis {
    ($Name:ident) => {
        impl $crate::shape::axis::Dim for $Name {
            const INFO: $crate::shape::axis::AxisInfo =
                $crate::shape::axis::AxisInfo::declare::<Self::Size>(stringify!($Name), module_path!());
            type Size = $crate::shape::size::RunTime;
            type DeclaredSize = $crate::shape::size::RunTime;
            type Parts = $crate::shape::axis::NoParts;
            type IsOne = $crate::shape::No;
        }

        impl $crate::Axis for $Name {
            const AXIS: Self = Self;
        }
    };
}
pub(crate) use run_time_axis;

run_time_axis!(Rest);

/// A second axis of `A`'s size, for square things. As a value outside [`tensor!`](crate::tensor), it is spelled
/// `Twin::<A>`.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { Sample, State = 2 }
/// let x = tensor!([Sample, State] = [[1.0, 2.0], [3.0, 4.0]]);
/// let gram: Tensor![State, Twin<State>] = tensor!(x.dot(x.twin(State), Sample));
/// assert_eq!(gram.sum(Twin::<State>).to_vec(), [24.0, 34.0]);
/// ```
// A unit struct cannot have a parameter, but a unit variant can; the glob below puts it beside the type.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Twin<A> {
    #[doc(hidden)]
    #[default]
    Twin,
    #[doc(hidden)]
    __Never(PhantomData<A>, std::convert::Infallible),
}
#[doc(hidden)]
pub use self::Twin::*;

impl<A: Debug + Default> Debug for Twin<A> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Twin<{:?}>", A::default())
    }
}

impl<A: Dim> Dim for Twin<A> {
    const INFO: AxisInfo = A::INFO.twin();
    type Size = A::Size;
    type DeclaredSize = A::DeclaredSize;
    type Parts = NoParts;
    type IsOne = No;
}

impl<A: Dim> Axis for Twin<A> {
    const AXIS: Self = Self::Twin;
}
