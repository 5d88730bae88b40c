//! Reading a picture between its pixels.

mod composed;
mod named;
mod op;
pub(crate) mod rules;
pub(crate) mod settings;

use crate::shape::axis::Axes;
use crate::shape::rules::{NamesAxes, NamesAxisToMix};
use crate::tensor::device::SameDevice;
use crate::tensor::element::SameElement;
use crate::{Float, Placement, Shape, Tensor};
use rules::{GridFor, SamplesAxes};
use settings::SampleBy;

impl<S: Shape, E: Float, D: Placement> Tensor<S, E, D> {
    /// Reads a signal, a picture or a volume at the points of a grid, which may lie between its pixels.
    ///
    /// The grid's axis `coordinate` has one position for each of the axes `along`, **in the order that they are
    /// listed**. A grid of `(x, y)` pairs, as PyTorch has, goes with `[W, H]`, and one of `(row, column)` pairs with
    /// `[H, W]`. Each coordinate runs from -1 at the start of its axis to 1 at the end.
    ///
    /// The grid's axes `points` take the place of `along` in the result, where the earliest of those stood. They may
    /// have the same names, with other sizes. The grid's remaining axes are matched by name with this tensor's, and
    /// the grid is shared along any that it lacks, such as the channels.
    ///
    /// Both tensors have gradients, whose bits are the same in every run. A pixel whose weight is 0 is not read, and a
    /// NaN coordinate gives NaN.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { C, H, W, Point, Xy = 2 }
    /// let picture = tensor!([C, H, W] = [[[0.0, 2.0], [10.0, 12.0]]]);
    /// // The top right corner, the centre, and a point far outside.
    /// let grid = tensor!([Point, Xy] = [[1.0, -1.0], [0.0, 0.0], [9.0, 0.0]]);
    /// let by = SampleBy::linear().align_corners();
    /// let seen: Tensor![C, Point] = tensor!(picture.grid_sample(grid, Xy, [W, H], Point, by));
    /// assert_eq!(seen.to_vec(), [2.0, 6.0, 0.0]);
    /// ```
    ///
    /// The grid of an affine map is a product, so there is no `affine_grid`:
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { H = 2, W = 3, Xy = 2, From = 2 }
    /// let (x, y) = (linspace(W, -1.0, 1.0).expand(H), linspace(H, -1.0, 1.0).expand(W).reorder((H, W)));
    /// let (turn, shift) = (tensor!([Xy, From] = [[-1.0, 0.0], [0.0, 1.0]]), zeros(Xy));
    /// let grid = tensor!(stack([x, y], From).dot(turn, From) + shift);
    /// let mirrored = arange((H, W)).grid_sample(&grid, Xy, (W, H), (H, W), SampleBy::linear().align_corners());
    /// assert_close!(mirrored, arange((H, W)).flip(W));
    /// ```
    ///
    /// # Panics
    ///
    /// If there is not one coordinate for each axis, one of those axes is empty, or a shared axis has two sizes.
    #[doc(alias = "affine_grid", alias = "warp", alias = "remap")]
    #[track_caller]
    pub fn grid_sample<R: Shape, L, Coordinate, Points, Others, Out: Shape, At, GridAt>(
        &self,
        grid: &Tensor<R, impl SameElement<E>, impl SameDevice<D>>,
        coordinate: impl NamesAxisToMix<Coordinate>,
        along: L,
        points: impl NamesAxes<Points, At>,
        by: SampleBy,
    ) -> Tensor<Out, E, D>
    where
        Self: SamplesAxes<L, Coordinate, Others, At>,
        Self: GridFor<R, Coordinate, Points, Others, Out, At, GridAt>,
    {
        let (x, axes) =
            (self.named("grid_sample"), [Axes::of(coordinate), Axes::of(along), Axes::of(points)]);
        x.gives(x.grid_sample(grid.named(x.op), axes, by.0, Out::AXES))
    }
}
