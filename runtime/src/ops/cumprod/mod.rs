//! Running products.

mod kernel;
mod op;

use crate::shape::After;
use crate::shape::axis::Axes;
use crate::shape::rules::Replace;
use crate::tensor::element::Arithmetic;
use crate::{AxisArg, Element, Placement, Shape, Tensor};

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// Running products along an axis. The gradient divides by nothing, so it holds at zeros too.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T }
    /// let products: Tensor![T] = tensor!([T] = [2.0, 3.0, 4.0]).cumprod(T);
    /// assert_eq!(products.to_vec(), [2.0, 6.0, 24.0]);
    /// ```
    #[track_caller]
    pub fn cumprod<A: AxisArg<Axis = Name>, Name, Others, I>(&self, axis: A) -> Self
    where
        After<A, S>: Replace<Name, (), Others, I>,
        E: Arithmetic,
    {
        let x = self.named("cumprod");
        x.computes(x.raw.cumprod(x.position(Axes::of(axis))))
    }
}
