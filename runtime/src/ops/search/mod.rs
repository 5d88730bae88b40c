//! Binary search.

mod named;

use crate::ops::index::rules::IndexedAlong;
use crate::shape::axis::Axes;
use crate::shape::rules::Combines;
use crate::tensor::device::SameDevice;
use crate::tensor::element::SameElement;
use crate::{Element, Placement, Shape, Tensor};

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// For each of `values`, how many elements along an axis are less: the first place at which it could be inserted.
    /// The axis must be in the order of [`sort`](Self::sort), with NaN last, which is not checked.
    ///
    /// As in [`take`](Self::take), the axis gives way to those of `values`, and one that they share with the rest of
    /// this tensor is matched. Outside [`tensor!`](crate::tensor), the result takes its axes from an annotation.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, Edge, N }
    /// let edges = tensor!([B, Edge] = [[0.0, 1.0, 2.0], [0.0, 10.0, 20.0]]);
    /// let shared: Tensor![B, N; i64] = tensor!(edges.searchsorted(Edge, [N] = [1.0, 15.0]));
    /// assert_eq!(shared.to_vec(), [1, 3, 1, 2]);
    /// let each: Tensor![B; i64] = tensor!(edges.searchsorted(Edge, [B] = [1.0, 15.0]));
    /// assert_eq!(each.to_vec(), [1, 2]);
    /// ```
    #[doc(alias = "bucketize", alias = "digitize")]
    #[track_caller]
    // rustc quotes the line with `Out` if it cannot infer that.
    #[rustfmt::skip]
    pub fn searchsorted<A, R: Shape, Others, Out: Shape, At, OutAt>( // Call this in `tensor!`, or give the result a type.
        &self,
        axis: A,
        values: &Tensor<R, impl SameElement<E>, impl SameDevice<D>>,
    ) -> Tensor<Out, i64, D>
    where
        Self: IndexedAlong<A, R, Others, At>,
        Others: Combines<R, Out, OutAt>,
    {
        let x = self.named("searchsorted");
        x.gives_across(x.search(Axes::of(axis), values.named(x.op), Out::AXES, false))
    }

    /// As [`searchsorted`](Self::searchsorted), but equal elements count too, which gives the last such place.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Edge, N }
    /// let edges = tensor!([Edge] = [0.0, 1.0, 1.0, 2.0]);
    /// let bins: Tensor![N; i64] = tensor!(edges.searchsorted_right(Edge, [N] = [1.0, -1.0]));
    /// assert_eq!(bins.to_vec(), [3, 0]);
    /// ```
    #[track_caller]
    #[rustfmt::skip]
    pub fn searchsorted_right<A, R: Shape, Others, Out: Shape, At, OutAt>( // Call this in `tensor!`, or give the result a type.
        &self,
        axis: A,
        values: &Tensor<R, impl SameElement<E>, impl SameDevice<D>>,
    ) -> Tensor<Out, i64, D>
    where
        Self: IndexedAlong<A, R, Others, At>,
        Others: Combines<R, Out, OutAt>,
    {
        let x = self.named("searchsorted_right");
        x.gives_across(x.search(Axes::of(axis), values.named(x.op), Out::AXES, true))
    }
}
