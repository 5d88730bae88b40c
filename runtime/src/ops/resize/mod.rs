//! Resizing along one, two or three axes.

mod named;
mod op;
pub(crate) mod rules;
pub(crate) mod settings;

use crate::shape::axis::Axes;
use crate::shape::rules::GivesAxes;
use crate::{Element, Placement, Shape, Tensor};
use rules::ResizesAxes;
use settings::ResizeBy;

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// Stretches or shrinks one, two or three axes to the sizes of `new`, which takes their places. All other axes
    /// pass through.
    ///
    /// A run-time axis may keep its name, as in `H::of(64)`. A fixed one that changes its size needs another name.
    /// The nearest filters take any elements. The others take floats, and bytes, which they round once and keep within
    /// `0..=255`. A NaN or an infinity reaches only the results in which its weight is not 0.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { H, W, Wide = 4 }
    /// let x = tensor!([H, W] = [[0.0, 4.0]]);
    /// let blocks: Tensor![H, W] = tensor!(x.resize([H, W], [H::of(2), W::of(4)], ResizeBy::nearest()));
    /// assert_eq!(blocks.to_vec(), [0.0, 0.0, 4.0, 4.0, 0.0, 0.0, 4.0, 4.0]);
    /// let ramp: Tensor![H, Wide] = x.resize(W, Wide, ResizeBy::linear());
    /// assert_eq!(ramp.to_vec(), [0.0, 1.0, 3.0, 4.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If an empty axis is to get positions, the filter does not take the elements, or a nearest filter comes with
    /// `align_corners` or `antialias`.
    #[doc(alias = "interpolate", alias = "upsample")]
    #[track_caller]
    pub fn resize<L, New, Out: Shape, At>(
        &self,
        along: L,
        new: impl GivesAxes<New, At>,
        by: ResizeBy,
    ) -> Tensor<Out, E, D>
    where
        Self: ResizesAxes<L, New, Out, At>,
    {
        let x = self.named("resize");
        x.gives(x.resize(Axes::of(along), Axes::of(new), by.0))
    }
}
