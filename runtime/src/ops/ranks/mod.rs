//! Medians and quantiles.

mod named;
mod op;
pub(crate) mod rules;
pub(crate) mod settings;

use crate::ops::ranks::rules::SummarisesAxes;
use crate::ops::ranks::settings::Quantiles;
use crate::shape::axis::Axes;
use crate::tensor::element::Float;
use crate::tensor::rules::ReducesAxes;
use crate::{Element, Placement, Shape, Tensor};

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// The middle element over one axis or several. Of two in the middle it is the lower, as in PyTorch; for their mean,
    /// take the [`quantile`](Self::quantile) 0.5. NaN propagates.
    ///
    /// The gradient goes to the one element that a stable sort would put there.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, N }
    /// let x = tensor!([B, N] = [[7.0, 1.0, 4.0, 2.0], [0.0, 9.0, 8.0, 9.0]]);
    /// let rows: Tensor![B] = x.median(N);
    /// assert_eq!(rows.to_vec(), [2.0, 8.0]);
    /// assert_eq!(tensor!(x.median([B, N])).item(), 4.0);
    /// ```
    ///
    /// # Panics
    ///
    /// If a named axis is empty.
    #[track_caller]
    pub fn median<L, Out: Shape, At>(&self, over: L) -> Tensor<Out, E, D>
    where
        Self: ReducesAxes<L, Out, At>,
    {
        let x = self.named("median");
        x.computes(x.raw.median(&x.ranked_axes(Axes::of(over))))
    }
}

impl<S: Shape, E: Float, D: Placement> Tensor<S, E, D> {
    /// The value below which the share `q` of the elements lies, over one axis or several. NaN propagates.
    ///
    /// `q` is a number, or a tensor whose axes then come first in the result. Between two elements the result is
    /// interpolated linearly, unless `q` is wrapped in a [`Quantile`](crate::Quantile) that says otherwise.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// use shapewise::Quantile;
    ///
    /// axes! { B, N, Level }
    /// let x = tensor!([B, N] = [[8.0, 0.0, 4.0], [1.0, 2.0, 3.0]]);
    /// let upper: Tensor![B] = x.quantile(N, 0.75);
    /// assert_eq!(upper.to_vec(), [6.0, 2.5]);
    /// let both: Tensor![Level, B] = tensor!(x.quantile(N, [Level] = [0.25, 0.75]));
    /// assert_eq!(both.to_vec(), [2.0, 1.5, 6.0, 2.5]);
    /// assert_eq!(x.quantile(N, Quantile::new(0.75).lower()).to_vec(), [4.0, 2.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If a named axis is empty, or a `q` does not lie in `0..=1`. A GPU reports that of a tensor at the
    /// [next read](crate::Placement::synchronize).
    #[doc(alias = "percentile", alias = "kthvalue")]
    #[track_caller]
    pub fn quantile<L, R, Out: Shape, At>(&self, over: L, q: impl Quantiles<R, D>) -> Tensor<Out, E, D>
    where
        Self: SummarisesAxes<L, R, Out, At>,
    {
        let x = self.named("quantile");
        x.gives(x.quantile(Axes::of(over), q.__request()))
    }
}
