//! A tensor among an operation's settings, which may be left out.

use crate::autograd::Raw;
use crate::named::Named;
use crate::shape::axis::AxisInfo;
use crate::{Shape, Tensor};

/// A borrowed tensor, or `()` for none.
pub trait OptionalTensor {
    #[doc(hidden)]
    fn __given(&self) -> Option<(&Raw, &'static [AxisInfo])>;
}

impl OptionalTensor for () {
    fn __given(&self) -> Option<(&Raw, &'static [AxisInfo])> {
        None
    }
}

impl<S: Shape, E, D> OptionalTensor for &Tensor<S, E, D> {
    fn __given(&self) -> Option<(&Raw, &'static [AxisInfo])> {
        Some((self.raw(), S::AXES))
    }
}

impl Named<'_> {
    /// A setting as a further operand of this operation.
    pub(crate) fn setting(self, setting: &impl OptionalTensor) -> Option<Named<'_>> {
        setting.__given().map(|(raw, axes)| Named { op: self.op, raw, axes })
    }
}
