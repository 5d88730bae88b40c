//! Writing to the elements that positions or a mask choose.

use super::ViewMut;
use super::named::Written;
use crate::ops::index::rules::{IndexedAlong, Indices, TakesValues};
use crate::shape::axis::Axes;
use crate::tensor::device::SameDevice;
use crate::tensor::element::{Mask, Number, SameElement};
use crate::tensor::rules::Broadcasts;
use crate::{Element, Placement, Shape, Tensor};

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// Writes `values` where [`take`](Self::take) would read them, so they have the axes of `take`'s result.
    ///
    /// Of several writes to one position the last stays, in the row-major order of `ids` and on any device, and only it
    /// gets a gradient. The other elements are not copied, unless [`view_mut`](Self::view_mut) would copy them.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Slot = 3, New, D = 2 }
    /// let mut buffer: Tensor![Slot, D] = zeros((Slot, D));
    /// tensor!(buffer.assign_at(Slot, [New; i64] = [2, 0], [New, D] = [[1.0, 2.0], [3.0, 4.0]]));
    /// assert_eq!(buffer.to_vec(), [3.0, 4.0, 0.0, 0.0, 1.0, 2.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If an index is negative or past the end, and then nothing is written. A GPU reports this at the
    /// [next read](crate::Placement::synchronize).
    #[doc(alias = "scatter", alias = "index_put", alias = "index_copy", alias = "put_along_axis")]
    #[track_caller]
    pub fn assign_at<A, R: Shape, V: Shape, Others, At, ValuesAt>(
        &mut self,
        axis: A,
        ids: &Tensor<R, impl Indices<At>, impl SameDevice<D>>,
        values: &Tensor<V, impl SameElement<E>, impl SameDevice<D>>,
    ) where
        Self: IndexedAlong<A, V, Others, At>,
        Others: TakesValues<R, V, ValuesAt>,
    {
        self.view_mut().destination().write_at(
            Axes::of(axis),
            ids.named("assign_at"),
            Written::Tensor(values.named("assign_at")),
        );
    }

    /// Sets the elements that [`take`](Self::take) would read.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B = 2, Class = 3 }
    /// let mut x: Tensor![B, Class] = zeros((B, Class));
    /// tensor!(x.fill_at(Class, [B; i64] = [2, 0], 9.0));
    /// assert_eq!(x.to_vec(), [0.0, 0.0, 9.0, 9.0, 0.0, 0.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If an index is negative or past the end, and then nothing is written. A GPU reports this at the
    /// [next read](crate::Placement::synchronize).
    #[doc(alias = "index_fill")]
    #[track_caller]
    pub fn fill_at<A, R: Shape, Others, At>(
        &mut self,
        axis: A,
        ids: &Tensor<R, impl Indices<At>, impl SameDevice<D>>,
        value: impl Number<E>,
    ) where
        Self: IndexedAlong<A, R, Others, At>,
    {
        self.view_mut().destination().write_at(
            Axes::of(axis),
            ids.named("fill_at"),
            Written::Number(value.widen()),
        );
    }

    /// As [`assign`](Self::assign), but only where `mask` is true. Both operands are repeated along the axes that they lack.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Env = 2, D = 2 }
    /// let (mut state, start) = (ones((Env, D)), arange(D));
    /// tensor!(state.assign_where([Env; bool] = [false, true], start));
    /// assert_eq!(state.to_vec(), [1.0, 1.0, 0.0, 1.0]);
    /// ```
    #[track_caller]
    pub fn assign_where<M: Shape, R: Shape, At, ValueAt>(
        &mut self,
        mask: &Tensor<M, impl Mask, impl SameDevice<D>>,
        value: &Tensor<R, impl SameElement<E>, impl SameDevice<D>>,
    ) where
        Self: Broadcasts<M, (), At> + Broadcasts<R, At, ValueAt>,
    {
        self.view_mut().destination().write_where("assign_where", mask.chain(), value.chain());
    }

    /// Sets the elements at which `mask` is true. The mask is repeated along the axes that it lacks.
    ///
    /// It has to be computed first if it reads this tensor, which the call borrows for writing.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { N }
    /// let mut x: Tensor![N] = tensor!([N] = [1.0, f32::NAN, 3.0]);
    /// let missing = x.is_nan();
    /// x.fill_where(&missing, 0.0);
    /// assert_eq!(x.to_vec(), [1.0, 0.0, 3.0]);
    /// ```
    #[doc(alias = "masked_fill_")]
    #[track_caller]
    pub fn fill_where<M: Shape, At>(
        &mut self,
        mask: &Tensor<M, impl Mask, impl SameDevice<D>>,
        value: impl Number<E>,
    ) where
        Self: Broadcasts<M, (), At>,
    {
        self.view_mut().destination().write_where(
            "fill_where",
            mask.chain(),
            mask.chain().number(value.widen(), E::DTYPE),
        );
    }
}

impl<S: Shape, E: Element, D> ViewMut<'_, S, E, D> {
    /// As [`Tensor::assign_at`].
    #[track_caller]
    pub fn assign_at<A, R: Shape, V: Shape, Others, At, ValuesAt>(
        &mut self,
        axis: A,
        ids: &Tensor<R, impl Indices<At>, impl SameDevice<D>>,
        values: &Tensor<V, impl SameElement<E>, impl SameDevice<D>>,
    ) where
        Self: IndexedAlong<A, V, Others, At>,
        Others: TakesValues<R, V, ValuesAt>,
    {
        self.destination().write_at(
            Axes::of(axis),
            ids.named("assign_at"),
            Written::Tensor(values.named("assign_at")),
        );
    }

    /// As [`Tensor::fill_at`].
    #[track_caller]
    pub fn fill_at<A, R: Shape, Others, At>(
        &mut self,
        axis: A,
        ids: &Tensor<R, impl Indices<At>, impl SameDevice<D>>,
        value: impl Number<E>,
    ) where
        Self: IndexedAlong<A, R, Others, At>,
    {
        self.destination().write_at(Axes::of(axis), ids.named("fill_at"), Written::Number(value.widen()));
    }

    /// As [`Tensor::assign_where`].
    #[track_caller]
    pub fn assign_where<M: Shape, R: Shape, At, ValueAt>(
        &mut self,
        mask: &Tensor<M, impl Mask, impl SameDevice<D>>,
        value: &Tensor<R, impl SameElement<E>, impl SameDevice<D>>,
    ) where
        Self: Broadcasts<M, (), At> + Broadcasts<R, At, ValueAt>,
    {
        self.destination().write_where("assign_where", mask.chain(), value.chain());
    }

    /// As [`Tensor::fill_where`].
    #[track_caller]
    pub fn fill_where<M: Shape, At>(
        &mut self,
        mask: &Tensor<M, impl Mask, impl SameDevice<D>>,
        value: impl Number<E>,
    ) where
        Self: Broadcasts<M, (), At>,
    {
        self.destination().write_where(
            "fill_where",
            mask.chain(),
            mask.chain().number(value.widen(), E::DTYPE),
        );
    }
}
