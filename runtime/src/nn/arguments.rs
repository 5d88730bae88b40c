//! The axes that a layer is made with.

use crate::shape::After;
use crate::shape::axis::Dim;
use crate::shape::rules::{Becomes, MayMix, Settled, prerequisite, sealed};
use crate::{AxisName, AxisNames, Measured, SizedAxis};

/// The argument is the axis `A` with its size, as a [`SizedAxis`] is. An independent axis needs
/// [`across`](crate::across). It is checked after `Earlier`.
#[diagnostic::on_unimplemented(
    message = "expected an axis with its size, found `{Self}`",
    label = "a layer takes the name of each axis, and its size comes with the name",
    note = "in place of a number, declare an axis and pass its name: `axes! {{ Hidden = 32 }}`",
    note = "a run-time axis takes its size as in `{A}::of(32)`; a generic one needs the bound `A: FixedAxis`, or an argument `impl SizedAxis<A>`",
    note = "error index: axis-by-number"
)]
pub trait LayerAxis<A, At, Earlier = ()>: Copy {
    sealed!();
    #[doc(hidden)]
    fn __size(self) -> usize;
}
#[cfg(not(doc))]
impl<L: Copy, A, Marked, Mixed, Checked, Earlier: Settled> LayerAxis<A, (Mixed, Checked, ()), Earlier> for L
where
    After<Earlier::Found, L>: AxisName<MarkedOr<()> = Marked>,
    Marked: MayMix<L, (), Mixed>,
    After<Mixed, L>: Measures<A, Checked>,
{
    sealed!(impl);
    fn __size(self) -> usize {
        self.size()
    }
}

/// [`SizedAxis`], as a check that waits and can be waited for.
pub trait Measures<A, Checked> {
    fn size(self) -> usize;
}
#[diagnostic::do_not_recommend]
impl<L: SizedAxis<A> + HasSize<Checked>, A: Dim, Checked> Measures<A, Checked> for L {
    fn size(self) -> usize {
        self.extent().len()
    }
}

pub trait HasSize<Checked> {}
prerequisite!(HasSize<> if Measured);

/// The argument names the `Axes` that a kernel slides along. An independent axis needs [`across`](crate::across).
#[diagnostic::on_unimplemented(
    message = "expected the names of the axes to slide along, found `{Self}`",
    label = "`Conv1d` takes one axis here, `Conv2d` a tuple of two, and `Conv3d` one of three",
    note = "a whole call is `Conv2d::new(In, Out, (Row, Col), 3, Conv::new().padding::<1>(), rng)`",
    note = "error index: axis-by-number"
)]
pub trait SlidingAxes<Axes> {
    sealed!();
}
#[cfg(not(doc))]
impl<L, Axes, Found, Marked> SlidingAxes<Axes> for L
where
    L: AxisNames<NamedShape = Found>,
    After<Found, L>: AxisNames<MarkedOr<()> = Marked> + Spans<Axes>,
    Marked: MayMix<L, (), ()>,
{
    sealed!(impl);
}

pub trait Spans<Axes> {}
#[diagnostic::do_not_recommend]
impl<L: AxisNames<NamedShape: Becomes<Axes>>, Axes> Spans<Axes> for L {}

/// The argument names the `Axes` that a group of channels spans. An independent axis needs [`across`](crate::across).
/// It is checked after `Earlier`.
#[diagnostic::on_unimplemented(
    message = "expected an axis name or a list of names, found `{Self}`",
    label = "these are the axes that each group spans, beside its channels",
    note = "a whole call is `GroupNorm::new(Maps, 2, (Row, Col))`",
    note = "error index: axis-by-number"
)]
pub trait SpannedAxes<Axes, Earlier> {
    sealed!();
}
#[cfg(not(doc))]
impl<L, Axes, Found, Marked, Earlier: Settled> SpannedAxes<Axes, Earlier> for L
where
    After<Earlier::Found, L>: AxisNames<NamedShape = Found>,
    After<Found, L>: AxisNames<MarkedOr<()> = Marked> + Spans<Axes>,
    Marked: MayMix<L, (), ()>,
{
    sealed!(impl);
}
