//! Reductions, as the last step of a fused chain.

use super::lazy::Lazy;
use crate::ops::reduce::{AxesNotOperand, reduce};
use crate::shape::After;
use crate::shape::axis::Axes;
use crate::shape::rules::Drops;
use crate::tensor::element::{Arithmetic, Float, Mask};
use crate::{AxisList, Shape, Tensor};
use shapewise_kernels::Reduce;

impl<S, E, D> Lazy<S, E, D> {
    #[track_caller]
    pub fn sum<L: AxisList<Names = Over>, Over, Out: Shape, I>(&self, over: L) -> Tensor<Out, E, D>
    where
        After<L, S>: Drops<Over, Out, I>,
        E: Arithmetic,
    {
        reduce(self.chain(), "sum", Reduce::Sum, Some(Axes::of(over)))
    }

    #[track_caller]
    pub fn prod<L: AxisList<Names = Over>, Over, Out: Shape, I>(&self, over: L) -> Tensor<Out, E, D>
    where
        After<L, S>: Drops<Over, Out, I>,
        E: Arithmetic,
    {
        reduce(self.chain(), "prod", Reduce::Prod, Some(Axes::of(over)))
    }

    #[track_caller]
    pub fn mean<L: AxisList<Names = Over>, Over, Out: Shape, I>(&self, over: L) -> Tensor<Out, E, D>
    where
        After<L, S>: Drops<Over, Out, I>,
        E: Float,
    {
        reduce(self.chain(), "mean", Reduce::Mean, Some(Axes::of(over)))
    }

    #[track_caller]
    pub fn max<L: AxesNotOperand<Names = Over>, Over, Out: Shape, I>(&self, over: L) -> Tensor<Out, E, D>
    where
        After<L, S>: Drops<Over, Out, I>,
    {
        reduce(self.chain(), "max", Reduce::Max, Some(Axes::of(over)))
    }

    #[track_caller]
    pub fn min<L: AxesNotOperand<Names = Over>, Over, Out: Shape, I>(&self, over: L) -> Tensor<Out, E, D>
    where
        After<L, S>: Drops<Over, Out, I>,
    {
        reduce(self.chain(), "min", Reduce::Min, Some(Axes::of(over)))
    }

    #[track_caller]
    pub fn any<L: AxisList<Names = Over>, Over, Out: Shape, I>(&self, over: L) -> Tensor<Out, E, D>
    where
        After<L, S>: Drops<Over, Out, I>,
        E: Mask,
    {
        reduce(self.chain(), "any", Reduce::Max, Some(Axes::of(over)))
    }

    #[track_caller]
    pub fn all<L: AxisList<Names = Over>, Over, Out: Shape, I>(&self, over: L) -> Tensor<Out, E, D>
    where
        After<L, S>: Drops<Over, Out, I>,
        E: Mask,
    {
        reduce(self.chain(), "all", Reduce::Min, Some(Axes::of(over)))
    }

    #[track_caller]
    pub fn sum_all(&self) -> Tensor<(), E, D>
    where
        S: Shape,
        E: Arithmetic,
    {
        reduce(self.chain(), "sum_all", Reduce::Sum, None)
    }

    #[track_caller]
    pub fn mean_all(&self) -> Tensor<(), E, D>
    where
        S: Shape,
        E: Float,
    {
        reduce(self.chain(), "mean_all", Reduce::Mean, None)
    }
}
