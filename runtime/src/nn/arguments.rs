//! The axes that a layer is made with. Each check waits for the one before, so that `new(4, 32, rng)` is one error.

use crate::shape::After;
use crate::shape::axis::Dim;
use crate::shape::rules::{Becomes, prerequisite};
use crate::{AxisArg, AxisList, Measured, SizedAxis};

/// The axis that a layer reads, as a [`SizedAxis`]. The compiler infers `I`.
#[diagnostic::on_unimplemented(
    message = "expected an axis with its size, found `{Self}`",
    label = "a layer takes the name of each axis, and its size comes with the name",
    note = "in place of a number, declare an axis and pass its name: `axes! {{ Hidden = 32 }}`",
    note = "give a run-time or generic axis its size with `of`, as in `{A}::of(32)`"
)]
pub trait InputAxis<A: Dim, I>: SizedAxis<A> {}
#[diagnostic::do_not_recommend]
impl<L: SizedAxis<A> + HasSize<I>, A: Dim, I> InputAxis<A, I> for L {}

pub trait HasSize<I> {}
prerequisite!(HasSize<> if AxisArg + Measured);

/// The axis that a layer writes, as a [`SizedAxis`]. The compiler infers `I`.
#[diagnostic::on_unimplemented(
    message = "expected an axis with its size, found `{Self}`",
    label = "a layer takes the name of each axis, and its size comes with the name",
    note = "in place of a number, declare an axis and pass its name: `axes! {{ Hidden = 32 }}`",
    note = "give a run-time or generic axis its size with `of`, as in `{A}::of(32)`"
)]
pub trait OutputAxis<A, I> {
    #[doc(hidden)]
    fn __size(self) -> usize;
}
#[diagnostic::do_not_recommend]
impl<L, A, I> OutputAxis<A, I> for L
where
    After<I, L>: Measures<A>,
{
    fn __size(self) -> usize {
        self.size()
    }
}

/// [`SizedAxis`] without its associated types, which the compiler cannot work out in a bound that waits.
pub trait Measures<A> {
    fn size(self) -> usize;
}
impl<L: SizedAxis<A>, A: Dim> Measures<A> for L {
    fn size(self) -> usize {
        self.extent().len()
    }
}

/// The axes that a kernel slides along: one, or a tuple of two.
#[diagnostic::on_unimplemented(
    message = "expected the names of the axes to slide along, found `{Self}`",
    label = "`Conv1d` takes one axis here, and `Conv2d` a tuple of two",
    note = "a whole call is `Conv2d::new(In, Out, (Row, Col), 3, Conv::new().padding::<1>(), rng)`"
)]
pub trait Along<Axes> {}
#[diagnostic::do_not_recommend]
impl<L: AxisList<Shape = Found>, Found: Becomes<Axes>, Axes> Along<Axes> for L {}
