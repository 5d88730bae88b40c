//! Reductions, as the last step of a fused chain.

use super::lazy::Lazy;
use crate::ops::reduce::{ComparesAlong, reduce};
use crate::shape::axis::Axes;
use crate::shape::rules::HasShape;
use crate::tensor::element::{Arithmetic, Float, Mask};
use crate::tensor::rules::ReducesAxes;
use crate::{Shape, Tensor};
use shapewise_kernels::Reduce;

impl<S, E, D> Lazy<S, E, D> {
    #[track_caller]
    pub fn sum<L, Out: Shape, At>(&self, over: L) -> Tensor<Out, E, D>
    where
        Self: ReducesAxes<L, Out, At>,
        E: Arithmetic,
    {
        reduce(self.chain(), "sum", Reduce::Sum, Some(Axes::spanning(over)))
    }

    #[track_caller]
    pub fn prod<L, Out: Shape, At>(&self, over: L) -> Tensor<Out, E, D>
    where
        Self: ReducesAxes<L, Out, At>,
        E: Arithmetic,
    {
        reduce(self.chain(), "prod", Reduce::Prod, Some(Axes::spanning(over)))
    }

    #[track_caller]
    pub fn mean<L, Out: Shape, At>(&self, over: L) -> Tensor<Out, E, D>
    where
        Self: ReducesAxes<L, Out, At>,
        E: Float,
    {
        reduce(self.chain(), "mean", Reduce::Mean, Some(Axes::spanning(over)))
    }

    #[track_caller]
    pub fn max<L, Out: Shape, At>(&self, over: L) -> Tensor<Out, E, D>
    where
        Self: ComparesAlong<L, Out, At>,
    {
        reduce(self.chain(), "max", Reduce::Max, Some(Axes::spanning(over)))
    }

    #[track_caller]
    pub fn min<L, Out: Shape, At>(&self, over: L) -> Tensor<Out, E, D>
    where
        Self: ComparesAlong<L, Out, At>,
    {
        reduce(self.chain(), "min", Reduce::Min, Some(Axes::spanning(over)))
    }

    #[track_caller]
    pub fn any<L, Out: Shape, At>(&self, over: L) -> Tensor<Out, E, D>
    where
        Self: ReducesAxes<L, Out, At>,
        E: Mask,
    {
        reduce(self.chain(), "any", Reduce::Max, Some(Axes::spanning(over)))
    }

    #[track_caller]
    pub fn all<L, Out: Shape, At>(&self, over: L) -> Tensor<Out, E, D>
    where
        Self: ReducesAxes<L, Out, At>,
        E: Mask,
    {
        reduce(self.chain(), "all", Reduce::Min, Some(Axes::spanning(over)))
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

impl<S, E, D> HasShape for Lazy<S, E, D> {
    type Shape = S;
}
