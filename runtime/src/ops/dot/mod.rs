//! Contraction.

mod named;
mod op;
pub(crate) mod rules;

use crate::ops::dot::rules::{Contracts, NoDiagonal};
use crate::shape::After;
use crate::shape::axis::Axes;
use crate::shape::rules::UnionIs;
use crate::tensor::device::SameDevice;
use crate::tensor::element::{Computes, SameElement};
use crate::{AxisList, Element, Placement, Shape, Tensor};

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// Multiplies two tensors, and sums over one or several axes that both have.
    ///
    /// Other shared axes are batch axes. Inside [`tensor!`](crate::tensor) the result has this tensor's remaining axes,
    /// then the other's new ones. Outside, it takes its axes from an annotation, in any order.
    ///
    /// If both operands would keep the very same axes, the result would be only the diagonal of what was probably
    /// meant, and the call is rejected. [`twin`](Self::twin) an axis for all pairs, or write `(a * b).sum(over)`.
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
    pub fn dot<R: Shape, F, G, L, Over, KeptL, KeptR, Out: Shape, Checked, I, J, K, Typed>(
        &self,
        other: &Tensor<R, F, G>,
        over: L,
    ) -> Tensor<Out, Typed, D>
    where
        L: AxisList<Names = Over>,
        S: Contracts<R, Over, KeptL, KeptR, I>,
        KeptL: UnionIs<KeptR, Out, Checked, J>,
        Checked: NoDiagonal<KeptL, KeptR, Checked>,
        E: Computes<K>,
        After<K, F>: SameElement<E, Typed>,
        G: SameDevice<D>,
    {
        let x = self.named("dot");
        x.gives(x.dot(other.named("dot"), Axes::of(over), Out::AXES))
    }
}
