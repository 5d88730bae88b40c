//! Running sums.

mod op;

use crate::shape::axis::Axes;
use crate::tensor::element::Arithmetic;
use crate::tensor::rules::MixesAxis;
use crate::{Placement, Shape, Tensor};

impl<S: Shape, E: Arithmetic, D: Placement> Tensor<S, E, D> {
    /// Running totals along an axis.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T }
    /// let totals: Tensor![T] = tensor!([T] = [1.0, 2.0, 3.0]).cumsum(T);
    /// assert_eq!(totals.to_vec(), [1.0, 3.0, 6.0]);
    /// ```
    #[track_caller]
    pub fn cumsum<A, At>(&self, axis: A) -> Self
    where
        Self: MixesAxis<A, At>,
    {
        let x = self.named("cumsum");
        x.computes(x.raw.cumsum(x.position(Axes::of(axis)), false))
    }
}
