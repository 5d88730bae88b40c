//! Running maxima and minima.

mod op;

use crate::shape::axis::Axes;
use crate::tensor::rules::MixesAxis;
use crate::{Element, Placement, Shape, Tensor};

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// The largest element so far along an axis. A NaN stays to the end.
    /// Each gradient goes to the element that [`argcummax`](Self::argcummax) names.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T }
    /// let x = tensor!([T] = [2.0, 1.0, 3.0, 1.0, 3.0]);
    /// let so_far: Tensor![T] = x.cummax(T);
    /// assert_eq!(so_far.to_vec(), [2.0, 2.0, 3.0, 3.0, 3.0]);
    /// ```
    #[track_caller]
    pub fn cummax<A, At>(&self, axis: A) -> Self
    where
        Self: MixesAxis<A, At>,
    {
        let x = self.named("cummax");
        x.computes(x.raw.running_extremes(x.position(Axes::of(axis)), true))
    }

    /// The smallest element so far along an axis. A NaN stays to the end.
    /// Each gradient goes to the element that [`argcummin`](Self::argcummin) names.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T }
    /// let x = tensor!([T] = [2.0, 1.0, 3.0, 1.0, 3.0]);
    /// let so_far: Tensor![T] = x.cummin(T);
    /// assert_eq!(so_far.to_vec(), [2.0, 1.0, 1.0, 1.0, 1.0]);
    /// ```
    #[track_caller]
    pub fn cummin<A, At>(&self, axis: A) -> Self
    where
        Self: MixesAxis<A, At>,
    {
        let x = self.named("cummin");
        x.computes(x.raw.running_extremes(x.position(Axes::of(axis)), false))
    }

    /// The positions that [`cummax`](Self::cummax) reads: of the last among equals, as in PyTorch, and of the last NaN.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T }
    /// let x = tensor!([T] = [2.0, 1.0, 3.0, 1.0, 3.0]);
    /// let so_far: Tensor![T; i64] = x.argcummax(T);
    /// assert_eq!(so_far.to_vec(), [0, 0, 2, 2, 4]);
    /// ```
    #[track_caller]
    pub fn argcummax<A, At>(&self, axis: A) -> Tensor<S, i64, D>
    where
        Self: MixesAxis<A, At>,
    {
        let x = self.named("argcummax");
        let at = x.position(Axes::of(axis));
        x.finds_positions(&[at]);
        x.computes(x.raw.running_positions(at, true))
    }

    /// The positions that [`cummin`](Self::cummin) reads: of the last among equals, as in PyTorch, and of the last NaN.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T }
    /// let x = tensor!([T] = [2.0, 1.0, 3.0, 1.0, 3.0]);
    /// let so_far: Tensor![T; i64] = x.argcummin(T);
    /// assert_eq!(so_far.to_vec(), [0, 1, 1, 3, 3]);
    /// ```
    #[track_caller]
    pub fn argcummin<A, At>(&self, axis: A) -> Tensor<S, i64, D>
    where
        Self: MixesAxis<A, At>,
    {
        let x = self.named("argcummin");
        let at = x.position(Axes::of(axis));
        x.finds_positions(&[at]);
        x.computes(x.raw.running_positions(at, false))
    }
}
