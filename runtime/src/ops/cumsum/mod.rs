//! Running sums.

mod op;

use crate::shape::After;
use crate::shape::axis::Axes;
use crate::shape::rules::Replace;
use crate::tensor::element::Arithmetic;
use crate::{AxisArg, Element, Placement, Shape, Tensor};

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// Running totals along an axis.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T }
    /// let totals: Tensor![T] = tensor!([T] = [1.0, 2.0, 3.0]).cumsum(T);
    /// assert_eq!(totals.to_vec(), [1.0, 3.0, 6.0]);
    /// ```
    #[track_caller]
    pub fn cumsum<A: AxisArg<Axis = Name>, Name, Others, I>(&self, axis: A) -> Self
    where
        After<A, S>: Replace<Name, (), Others, I>,
        E: Arithmetic,
    {
        let x = self.named("cumsum");
        x.computes(x.raw.cumsum(x.position(Axes::of(axis)), false))
    }
}
