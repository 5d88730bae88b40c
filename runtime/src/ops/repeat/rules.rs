//! What says how often to repeat.

use crate::named::Named;
use crate::shape::After;
use crate::shape::rules::{Becomes, Settled};
use crate::tensor::device::SameDevice;
use crate::{Integer, Shape, Tensor};

/// A [`Repetitions`] with its types erased.
pub struct Times<'a>(pub(super) How<'a>);

pub(super) enum How<'a> {
    All(usize),
    Each(Named<'a>),
}

/// A `usize`, or a reference to a tensor of integers on a device of kind `D`, whose one axis is the one that `Earlier` found.
#[diagnostic::on_unimplemented(
    message = "expected a `usize`, or a tensor of integers along the repeated axis alone, found `{Self}`",
    label = "this says how often each position is repeated",
    note = "write `x.repeat_interleave(T, 2)`, or pass counts with the axes `[T]` on the same device; outside `tensor!`, borrow them",
    note = "error index: wrong-arguments"
)]
pub trait Repetitions<D, Earlier> {
    #[doc(hidden)]
    fn __times(&self, op: &'static str) -> Times<'_>;
}

#[diagnostic::do_not_recommend]
impl<D, Earlier> Repetitions<D, Earlier> for usize {
    fn __times(&self, _: &'static str) -> Times<'_> {
        Times(How::All(*self))
    }
}

#[diagnostic::do_not_recommend]
impl<R: Shape, I: Integer, G: SameDevice<D>, D, Earlier, Name, Found> Repetitions<D, Earlier>
    for &Tensor<R, I, G>
where
    Earlier: Settled<Named = Name, Found = Found>,
    After<Found, R>: Becomes<(Name,)>,
{
    fn __times(&self, op: &'static str) -> Times<'_> {
        Times(How::Each(self.named(op)))
    }
}
