//! Convolution and pooling, along one axis or two.

mod composed;
mod conv;
mod named;
mod pool;
pub(crate) mod rules;
pub(crate) mod settings;

use crate::autograd::Raw;
use crate::ops::convolution::settings::{ConvSettings, PoolSettings};
use crate::shape::axis::Axes;
use crate::shape::rules::NamesAxes;
use crate::tensor::device::SameDevice;
use crate::tensor::element::{Float, SameElement};
use crate::{Element, Placement, Shape, Tensor};
use rules::{ConvolvesAxes, FiltersWith, PoolsAxes, PoolsBy, SlidesBy};

impl<S: Shape, E: Float, D: Placement> Tensor<S, E, D> {
    /// Convolves as PyTorch does, without flipping the kernel. `over` is the channel axis, then one or two axes to
    /// slide along. All other axes pass through.
    ///
    /// The weight's axes are, in this order: the channels out, which take the place of the channels in; the channels
    /// in, or their [`Twin`](crate::Twin) if the two are one axis; and a kernel axis for each axis slid along.
    /// Those keep their names, so a fixed one must keep its size; otherwise use [`conv_as`](Self::conv_as).
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, C = 2, H = 4, W = 4, K = 3 }
    /// let (x, w) = (ones((B::of(1), C, H, W)), ones((C, Twin::<C>, K, Twin::<K>)));
    /// let y: Tensor![B, C, H, W] = tensor!(x.conv(w, [C, H, W], Conv::new().padding::<1>()));
    /// assert_eq!(y.to_vec()[..4], [8.0, 12.0, 12.0, 8.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the kernel does not fit, or the channels do not divide into the groups.
    #[doc(alias = "conv1d", alias = "conv2d")]
    #[track_caller]
    pub fn conv<W: Shape, L, P, Groups, Channel, Along, Kernel, Out: Shape, At, WeightAt>(
        &self,
        weight: &Tensor<W, impl SameElement<E>, impl SameDevice<D>>,
        over: L,
        settings: P,
    ) -> Tensor<Out, E, D>
    where
        Self: ConvolvesAxes<L, Channel, Along, At>,
        Self: FiltersWith<W, Groups, Channel, Along, Along, Kernel, Out, WeightAt>,
        Self: SlidesBy<P, Along, Kernel, Along>,
        P: ConvSettings<Grouping = Groups>,
    {
        let x = self.named("conv");
        x.gives(x.conv(weight.named(x.op), None, Axes::of(over), settings.steps(), None))
    }

    /// [`conv`](Self::conv), with new names for the axes slid along.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { In = 1, Out = 1, T = 5, Half = 2, K = 3 }
    /// let (x, w) = (arange((In, T)), ones((Out, In, K)));
    /// let y: Tensor![Out, Half] = tensor!(x.conv_as(w, [In, T], Conv::new().stride::<2>(), Half));
    /// assert_eq!(y.to_vec(), [3.0, 9.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// As [`conv`](Self::conv), and if the result is not of a new axis's size.
    #[track_caller]
    pub fn conv_as<W: Shape, L, P, Groups, Channel, Along, New, Kernel, Out: Shape, At, WeightAt>(
        &self,
        weight: &Tensor<W, impl SameElement<E>, impl SameDevice<D>>,
        over: L,
        settings: P,
        new: impl NamesAxes<New, At>,
    ) -> Tensor<Out, E, D>
    where
        Self: ConvolvesAxes<L, Channel, Along, At>,
        Self: FiltersWith<W, Groups, Channel, Along, New, Kernel, Out, WeightAt>,
        Self: SlidesBy<P, Along, Kernel, New>,
        P: ConvSettings<Grouping = Groups>,
    {
        let x = self.named("conv_as");
        x.gives(x.conv(weight.named(x.op), None, Axes::of(over), settings.steps(), Some(Axes::of(new))))
    }

    /// The mean of each window along one axis or two, which keep their names. Padding counts as zeros.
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
    /// If the window does not fit, or the padding is more than half of it.
    #[doc(alias = "avg_pool1d", alias = "avg_pool2d")]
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
        x.gives(x.pool(Axes::of(along), settings.steps(), None, Raw::avg_pool))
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
        x.gives(x.pool(Axes::of(along), settings.steps(), Some(Axes::of(new)), Raw::avg_pool))
    }
}

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// The largest element of each window along one axis or two, which keep their names. NaN propagates, and the first
    /// of equals takes the whole gradient.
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
    /// If the window does not fit, or the padding is more than half of it.
    #[doc(alias = "max_pool1d", alias = "max_pool2d")]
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
        x.gives(x.pool(Axes::of(along), settings.steps(), None, Raw::max_pool))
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
        x.gives(x.pool(Axes::of(along), settings.steps(), Some(Axes::of(new)), Raw::max_pool))
    }
}
