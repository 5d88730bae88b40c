//! Repeating each position of an axis.

mod named;
pub(crate) mod rules;

use crate::ops::repeat::rules::Repetitions;
use crate::shape::axis::Axes;
use crate::shape::rules::NamesAxis;
use crate::tensor::rules::{ReplacesAxis, ResizesAxis};
use crate::{Element, Placement, Shape, Tensor};

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// Repeats each position of a run-time axis where it stands. `times` is a number, or a tensor along that axis with a
    /// count for each position. A GPU is waited for in the second case, because the counts decide the size of the result.
    ///
    /// To repeat along a new axis, [`expand`](Self::expand) copies nothing.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T }
    /// let x = tensor!([T] = [1.0, 2.0, 3.0]);
    /// let twice: Tensor![T] = x.repeat_interleave(T, 2);
    /// assert_eq!(twice.to_vec(), [1.0, 1.0, 2.0, 2.0, 3.0, 3.0]);
    /// assert_eq!(tensor!(x.repeat_interleave(T, [T; i64] = [2, 0, 1])).to_vec(), [1.0, 1.0, 3.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If a count is negative.
    #[track_caller]
    pub fn repeat_interleave<A, Out: Shape, At>(
        &self,
        axis: A,
        times: impl Repetitions<D, At>,
    ) -> Tensor<Out, E, D>
    where
        Self: ResizesAxis<A, Out, At>,
    {
        let x = self.named("repeat_interleave");
        x.gives(x.repeat_interleave(Axes::of(axis), times.__times(x.op), None))
    }

    /// [`repeat_interleave`](Self::repeat_interleave) on any axis, under a new name.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Kv = 2, Head = 4 }
    /// let heads: Tensor![Head] = arange(Kv).repeat_interleave_as(Kv, 2, Head);
    /// assert_eq!(heads.to_vec(), [0.0, 0.0, 1.0, 1.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If a count is negative, or the result is not of the new axis's size.
    #[track_caller]
    pub fn repeat_interleave_as<A, New, Out: Shape, At>(
        &self,
        axis: A,
        times: impl Repetitions<D, At>,
        new: impl NamesAxis<New, At>,
    ) -> Tensor<Out, E, D>
    where
        Self: ReplacesAxis<A, New, Out, At>,
    {
        let x = self.named("repeat_interleave_as");
        x.gives(x.repeat_interleave(Axes::of(axis), times.__times(x.op), Some(Axes::of(new))))
    }
}
