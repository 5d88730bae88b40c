//! Distinct values, and how often each comes.

mod named;
mod op;
pub(crate) mod rules;

use crate::ops::counting::op::Beside;
use crate::ops::counting::rules::{FindsDistinct, GroupsAxes};
use crate::shape::axis::{Axes, Dim};
use crate::shape::rules::{GivesAxis, NamesAxis};
use crate::tensor::device::SameDevice;
use crate::tensor::element::{Arithmetic, Integer};
use crate::tensor::rules::Broadcasts;
use crate::{Element, Placement, Shape, Tensor};

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// The distinct elements over one axis or several, in ascending order along the run-time axis `found`. Each NaN is
    /// distinct, and comes last. The gradient goes to the first of equals.
    ///
    /// If the tensor has other axes, whole slices are compared, as by PyTorch's `dim`, and sorted as words are. On a GPU
    /// this waits for the elements, because they decide the size of the result.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Point, Xy = 2, Kind }
    /// let cells = tensor!([Point, Xy; i64] = [[3, 1], [0, 5], [3, 1]]);
    /// let numbers: Tensor![Kind; i64] = tensor!(cells.unique([Point, Xy], Kind));
    /// assert_eq!(numbers.to_vec(), [0, 1, 3, 5]);
    /// let rows: Tensor![Kind, Xy; i64] = cells.unique(Point, Kind);
    /// assert_eq!(rows.to_vec(), [0, 5, 3, 1]);
    /// ```
    #[doc(alias = "distinct", alias = "dedup")]
    #[track_caller]
    pub fn unique<L, Found, Over, Out: Shape, At>(
        &self,
        over: L,
        found: impl NamesAxis<Found, At>,
    ) -> Tensor<Out, E, D>
    where
        Self: FindsDistinct<L, Found, Over, Out, At>,
    {
        let x = self.named("unique");
        x.gives(x.unique(Axes::of(over), Axes::of(found), Beside::Nothing).0)
    }

    /// [`unique`](Self::unique), and how often each comes.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { N, Kind }
    /// let labels = tensor!([N; i64] = [7, -2, 7]);
    /// let (kinds, counts): (Tensor![Kind; i64], Tensor![Kind; i64]) = labels.unique_counts(N, Kind);
    /// assert_eq!((kinds.to_vec(), counts.to_vec()), (vec![-2, 7], vec![1, 2]));
    /// ```
    #[doc(alias = "return_counts")]
    #[allow(clippy::type_complexity, reason = "an alias would hide the axes")]
    #[track_caller]
    pub fn unique_counts<L, Found: Dim, Over, Out: Shape, At>(
        &self,
        over: L,
        found: impl NamesAxis<Found, At>,
    ) -> (Tensor<Out, E, D>, Tensor<(Found,), i64, D>)
    where
        Self: FindsDistinct<L, Found, Over, Out, At>,
    {
        let x = self.named("unique_counts");
        let (values, counts) = x.unique(Axes::of(over), Axes::of(found), Beside::Counts);
        (x.gives(values), x.gives(counts.expect("they were asked for")))
    }

    /// [`unique`](Self::unique), and for each position of `over`, where on `found` its element went. So
    /// [`take`](Self::take) restores the tensor, and [`bincount`](Self::bincount) gives the counts.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { N, Kind }
    /// let labels = tensor!([N; i64] = [7, -2, 7]);
    /// let (kinds, codes): (Tensor![Kind; i64], Tensor![N; i64]) = labels.unique_inverse(N, Kind);
    /// assert_eq!(codes.to_vec(), [1, 0, 1]);
    /// assert_eq!(tensor!(kinds.take(Kind, codes)).to_vec(), labels.to_vec());
    /// ```
    #[doc(alias = "return_inverse")]
    #[track_caller]
    pub fn unique_inverse<L, Found, Over: Shape, Out: Shape, At>(
        &self,
        over: L,
        found: impl NamesAxis<Found, At>,
    ) -> (Tensor<Out, E, D>, Tensor<Over, i64, D>)
    where
        Self: FindsDistinct<L, Found, Over, Out, At>,
    {
        let (x, found) = (self.named("unique_inverse"), Axes::of(found));
        let (values, inverse) = x.unique(Axes::of(over), found, Beside::Inverse);
        let values: Tensor<Out, E, D> = x.gives(values);
        let kinds = values.measured(x.op);
        kinds.finds_positions(&kinds.positions(found));
        (values, x.gives(inverse.expect("it was asked for")))
    }

    /// How often each position of `bins` comes among these indices, over one axis or several. The other axes are kept.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, T, Class = 3 }
    /// let labels = tensor!([B, T; i64] = [[2, 0, 2], [1, 1, 1]]);
    /// let each: Tensor![B, Class; i64] = labels.bincount(T, Class);
    /// assert_eq!(each.to_vec(), [1, 0, 2, 0, 3, 0]);
    /// assert_eq!(tensor!(labels.bincount([B, T], Class)).to_vec(), [1, 3, 2]);
    /// ```
    ///
    /// # Panics
    ///
    /// If an index is negative or past the end. A GPU reports this at the [next read](crate::Placement::synchronize).
    #[doc(alias = "histogram")]
    #[track_caller]
    pub fn bincount<L, Bins, Out: Shape, At>(
        &self,
        over: L,
        bins: impl GivesAxis<Bins, At>,
    ) -> Tensor<Out, i64, D>
    where
        Self: GroupsAxes<L, Bins, Out, At>,
        E: Integer,
    {
        let x = self.named("bincount");
        x.gives_across(x.bincount(Axes::spanning(over), Axes::of(bins), None))
    }

    /// As [`bincount`](Self::bincount), but each index adds its weight. The weights are repeated along the axes that they lack.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { N, Class = 3 }
    /// let (labels, weights) = (tensor!([N; i64] = [2, 0, 2]), tensor!([N] = [0.5, 1.0, 2.0]));
    /// let totals: Tensor![Class] = labels.bincount_weighted(N, Class, &weights);
    /// assert_eq!(totals.to_vec(), [1.0, 0.0, 2.5]);
    /// ```
    ///
    /// # Panics
    ///
    /// As [`bincount`](Self::bincount).
    #[track_caller]
    pub fn bincount_weighted<L, Bins, R: Shape, W: Arithmetic, Out: Shape, At, WeightsAt>(
        &self,
        over: L,
        bins: impl GivesAxis<Bins, At>,
        weights: &Tensor<R, W, impl SameDevice<D>>,
    ) -> Tensor<Out, W, D>
    where
        Self: GroupsAxes<L, Bins, Out, At> + Broadcasts<R, At, WeightsAt>,
        E: Integer,
    {
        let x = self.named("bincount_weighted");
        x.gives_across(x.bincount(Axes::spanning(over), Axes::of(bins), Some(weights.chain())))
    }
}
