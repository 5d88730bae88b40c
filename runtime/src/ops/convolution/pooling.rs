//! The methods that pool.

use super::rules::{PoolsAxes, PoolsBy};
use super::settings::PoolSettings;
use crate::shape::axis::Axes;
use crate::shape::rules::{GivesAxes, NamesAxes};
use crate::tensor::element::Float;
use crate::{Element, Placement, Shape, Tensor};
use shapewise_kernels::Reduce;

impl<S: Shape, E: Float, D: Placement> Tensor<S, E, D> {
    /// The mean of each window along one, two or three axes, which keep their names. Padding counts as zeros, unless
    /// the settings [exclude it](crate::Pool::exclude_padding).
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { H, W }
    /// let y: Tensor![H, W] = tensor!(arange((H::of(2), W::of(4))).avg_pool([H, W], Pool::size::<2>()));
    /// assert_eq!(y.to_vec(), [2.5, 4.5]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the window does not fit, the padding at either end is more than half of it, or a dilated one steps over all
    /// the elements.
    #[doc(alias = "avg_pool1d", alias = "avg_pool2d", alias = "avg_pool3d")]
    #[track_caller]
    pub fn avg_pool<L, P: PoolSettings, Along, Out: Shape, At>(
        &self,
        along: L,
        settings: P,
    ) -> Tensor<Out, E, D>
    where
        Self: PoolsAxes<L, Along, Along, Out, At> + PoolsBy<P, Along, Along, At>,
    {
        let x = self.named("avg_pool");
        x.gives(x.pool(Axes::of(along), &settings.steps(), None, Reduce::Mean))
    }

    /// [`avg_pool`](Self::avg_pool), with new names for the pooled axes.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T = 6, Half = 3 }
    /// let y: Tensor![Half] = arange(T).avg_pool_as(T, Pool::size::<2>(), Half);
    /// assert_eq!(y.to_vec(), [0.5, 2.5, 4.5]);
    /// ```
    ///
    /// # Panics
    ///
    /// As [`avg_pool`](Self::avg_pool), and if the result is not of a new axis's size.
    #[track_caller]
    pub fn avg_pool_as<L, P: PoolSettings, Along, New, Out: Shape, At>(
        &self,
        along: L,
        settings: P,
        new: impl NamesAxes<New, At>,
    ) -> Tensor<Out, E, D>
    where
        Self: PoolsAxes<L, Along, New, Out, At> + PoolsBy<P, Along, New, At>,
    {
        let x = self.named("avg_pool_as");
        x.gives(x.pool(Axes::of(along), &settings.steps(), Some(Axes::of(new)), Reduce::Mean))
    }

    /// The mean of each bin, when one, two or three axes are cut into as many bins as the axes `to` have
    /// positions. Those take their places. Of `m` bins on an axis of size `n`, bin `i` runs from `floor(i * n / m)` up to
    /// `ceil((i + 1) * n / m)`, so neighbours may overlap, and `m` may be greater than `n`.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { H, W, Row = 1 }
    /// let y: Tensor![Row, W] = tensor!(arange((H::of(2), W::of(5))).adaptive_avg_pool([H, W], [Row, W::of(2)]));
    /// assert_eq!(y.to_vec(), [3.5, 5.5]);
    /// ```
    ///
    /// # Panics
    ///
    /// If an axis to pool is empty.
    #[doc(alias = "adaptive_avg_pool1d", alias = "adaptive_avg_pool2d", alias = "adaptive_avg_pool3d")]
    #[track_caller]
    pub fn adaptive_avg_pool<L, Along, New, Out: Shape, At>(
        &self,
        along: L,
        to: impl GivesAxes<New, At>,
    ) -> Tensor<Out, E, D>
    where
        Self: PoolsAxes<L, Along, New, Out, At>,
    {
        let x = self.named("adaptive_avg_pool");
        x.gives(x.adaptive_pool(Axes::of(along), Axes::of(to), Reduce::Mean))
    }
}

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// The largest element of each window along one, two or three axes, which keep their names. NaN propagates, and
    /// the first of equals takes the whole gradient.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { H, W }
    /// let y: Tensor![H, W] = tensor!(arange((H::of(2), W::of(4))).max_pool([H, W], Pool::size::<2>()));
    /// assert_eq!(y.to_vec(), [5.0, 7.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the window does not fit, the padding at either end is more than half of it, or a dilated one steps over all
    /// the elements.
    #[doc(alias = "max_pool1d", alias = "max_pool2d", alias = "max_pool3d")]
    #[track_caller]
    pub fn max_pool<L, P: PoolSettings, Along, Out: Shape, At>(
        &self,
        along: L,
        settings: P,
    ) -> Tensor<Out, E, D>
    where
        Self: PoolsAxes<L, Along, Along, Out, At> + PoolsBy<P, Along, Along, At>,
    {
        let x = self.named("max_pool");
        x.gives(x.pool(Axes::of(along), &settings.steps(), None, Reduce::Max))
    }

    /// [`max_pool`](Self::max_pool), with new names for the pooled axes.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T = 6, Half = 3 }
    /// let y: Tensor![Half] = arange(T).max_pool_as(T, Pool::size::<2>(), Half);
    /// assert_eq!(y.to_vec(), [1.0, 3.0, 5.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// As [`max_pool`](Self::max_pool), and if the result is not of a new axis's size.
    #[track_caller]
    pub fn max_pool_as<L, P: PoolSettings, Along, New, Out: Shape, At>(
        &self,
        along: L,
        settings: P,
        new: impl NamesAxes<New, At>,
    ) -> Tensor<Out, E, D>
    where
        Self: PoolsAxes<L, Along, New, Out, At> + PoolsBy<P, Along, New, At>,
    {
        let x = self.named("max_pool_as");
        x.gives(x.pool(Axes::of(along), &settings.steps(), Some(Axes::of(new)), Reduce::Max))
    }

    /// The largest element of each bin, when one, two or three axes are cut into as many bins as the axes `to` have
    /// positions. Those take their places. Of `m` bins on an axis of size `n`, bin `i` runs from `floor(i * n / m)` up to
    /// `ceil((i + 1) * n / m)`, so neighbours may overlap, and `m` may be greater than `n`. NaN propagates, and the
    /// first of equals takes the whole gradient.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { H, W, Row = 1 }
    /// let y: Tensor![Row, W] = tensor!(arange((H::of(2), W::of(5))).adaptive_max_pool([H, W], [Row, W::of(2)]));
    /// assert_eq!(y.to_vec(), [7.0, 9.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If an axis to pool is empty.
    #[doc(alias = "adaptive_max_pool1d", alias = "adaptive_max_pool2d", alias = "adaptive_max_pool3d")]
    #[track_caller]
    pub fn adaptive_max_pool<L, Along, New, Out: Shape, At>(
        &self,
        along: L,
        to: impl GivesAxes<New, At>,
    ) -> Tensor<Out, E, D>
    where
        Self: PoolsAxes<L, Along, New, Out, At>,
    {
        let x = self.named("adaptive_max_pool");
        x.gives(x.adaptive_pool(Axes::of(along), Axes::of(to), Reduce::Max))
    }
}
