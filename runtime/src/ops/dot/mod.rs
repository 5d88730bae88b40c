//! Contraction.

pub(crate) mod factor;
mod named;
mod op;
mod rounded;
pub(crate) mod rules;

use crate::ops::dot::factor::Factor;
use crate::ops::dot::rules::ContractsWith;
use crate::shape::axis::Axes;
use crate::shape::rules::NamesAxesToMix;
use crate::tensor::device::SameDevice;
use crate::tensor::element::SameElement;
use crate::{Arithmetic, Placement, Shape, Tensor};

impl<S: Shape, E: Arithmetic, D: Placement> Tensor<S, E, D> {
    /// Multiplies two tensors, and sums over one or several axes that both have.
    ///
    /// Other shared axes are batch axes. Inside [`tensor!`](crate::tensor) the result has this tensor's remaining axes,
    /// then the other's new ones. Outside, it takes its axes from an annotation, in any order.
    ///
    /// If both operands would keep the very same axes, the result would be only the diagonal of what was probably
    /// meant, and the call is rejected. [`twin`](Self::twin) an axis for all pairs, or write `(a * b).sum(over)`.
    ///
    /// If this tensor holds `f32`, `other` may be [`Packed`](crate::Packed) weights, and `over` is then their blocked axis.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, In = 2, Out = 3 }
    /// let x = tensor!([B, In] = [[1.0, 10.0]]);
    /// let w = arange((Out, In));
    /// let y: Tensor![B, Out] = tensor!(x.dot(w, In));
    /// assert_eq!(y.to_vec(), [10.0, 32.0, 54.0]);
    /// let same: Tensor![Out, B] = x.dot(&w, In);
    /// assert_close!(y, same);
    /// ```
    #[doc(alias = "matmul", alias = "einsum", alias = "tensordot")]
    #[track_caller]
    // rustc quotes the line with `Out` if it cannot infer that.
    #[rustfmt::skip]
    pub fn dot<W, R, F, Over, Out: Shape, At>( // Call this in `tensor!`, or give the result a type.
        &self,
        other: &Tensor<W, impl SameElement<E, F>, impl SameDevice<D>>,
        over: impl NamesAxesToMix<Over>,
    ) -> Tensor<Out, F, D>
    where
        W: Factor<R, Over>,
        Self: ContractsWith<W, R, Over, Out, At>,
    {
        let x = self.named("dot");
        x.gives_across(x.dot_factor(other.as_factor(), Axes::spanning(over), Out::AXES))
    }
}
