//! Running products.

mod kernel;
mod op;

use crate::shape::axis::Axes;
use crate::tensor::element::Arithmetic;
use crate::tensor::rules::MixesAxis;
use crate::{Placement, Shape, Tensor};

impl<S: Shape, E: Arithmetic, D: Placement> Tensor<S, E, D> {
    /// Running products along an axis. The gradient divides by nothing, so it holds at zeros too.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T }
    /// let products: Tensor![T] = tensor!([T] = [2.0, 3.0, 4.0]).cumprod(T);
    /// assert_eq!(products.to_vec(), [2.0, 6.0, 24.0]);
    /// ```
    #[track_caller]
    pub fn cumprod<A, At>(&self, axis: A) -> Self
    where
        Self: MixesAxis<A, At>,
    {
        let x = self.named("cumprod");
        x.computes(x.raw.cumprod(x.position(Axes::of(axis))))
    }
}
