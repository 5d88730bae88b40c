//! The second operand of `dot`: a tensor, or packed weights in the guise of one.

use crate::autograd::Raw;
use crate::named::Named;
use crate::ops::packed::guise::{Blocks, unveiled};
use crate::ops::packed::rules::Allows;
use crate::shape::axis::{Axes, AxisInfo};
use crate::shape::rules::sealed;
use crate::{Axis, Shape, Tensor};

/// A shape, or what stands for that of packed weights.
pub trait Operand {
    type Axes: Shape;
    /// The only axis that it can be contracted over, or `()` if any will do.
    type Blocked;
}
impl<S: Shape> Operand for S {
    type Axes = S;
    type Blocked = ();
}
impl<Out: Axis, In: Axis> Operand for Blocks<Out, In> {
    type Axes = (Out, In);
    type Blocked = In;
}

/// The axes `R` of a tensor, or those of [`Packed`](crate::Packed) weights whose blocked axis is `Over`.
pub trait Factor<R, Over> {
    sealed!();
    #[doc(hidden)]
    const __AXES: &'static [AxisInfo];
}
#[cfg(not(doc))]
impl<W: Operand<Axes = S, Blocked: Allows<Over, S, R>>, S: Shape, R, Over> Factor<R, Over> for W {
    sealed!(impl);
    const __AXES: &'static [AxisInfo] = S::AXES;
}

impl<W, E, D> Tensor<W, E, D> {
    /// This operand of `dot`, for [`Named::dot_factor`] alone.
    #[inline]
    pub(crate) fn as_factor<R, Over>(&self) -> Named<'_>
    where
        W: Factor<R, Over>,
    {
        self.raw.mark_read();
        Named { op: "dot", raw: &self.raw, axes: W::__AXES }
    }
}

impl Named<'_> {
    #[track_caller]
    #[inline]
    pub fn dot_factor(self, other: Named<'_>, over: Axes, out: &[AxisInfo]) -> Raw {
        if other.raw.rank() == other.axes.len() {
            return self.dot(other, over, out);
        }
        self.dot_packed(&unveiled(other.raw), other.axes, over, out)
    }
}
