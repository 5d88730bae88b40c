//! Reading and writing at positions that are given by data.

mod named;
mod op;
pub(crate) mod rules;

use crate::named::outside_axis;
use crate::ops::index::rules::{AppendsAxis, CountsAlong, IndexedAlong, Indices, PicksWhere, TakesValues};
use crate::shape::axis::{Axes, Dim};
use crate::shape::rules::{Combines, NamesAxis};
use crate::tensor::device::SameDevice;
use crate::tensor::element::{Arithmetic, Integer, Mask, SameElement};
use crate::{Element, Placement, Shape, Tensor};
use shapewise_kernels::DType;

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// Looks positions up along an axis, which gives way to the axes of `ids`.
    ///
    /// An axis that `ids` shares with the rest of this tensor is matched: each row then picks its own entries.
    /// Outside [`tensor!`](crate::tensor), the result takes its axes from an annotation.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T, Vocab = 3, D = 2 }
    /// let table = arange((Vocab, D));
    /// let embedded: Tensor![T, D] = tensor!(table.take(Vocab, [T; i64] = [2, 0]));
    /// assert_eq!(embedded.to_vec(), [4.0, 5.0, 0.0, 1.0]);
    /// let picked: Tensor![Vocab] = tensor!(table.take(D, [Vocab; i64] = [1, 0, 1]));
    /// assert_eq!(picked.to_vec(), [1.0, 2.0, 5.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If an index is negative or past the end. A GPU reports this at the [next read](crate::Placement::synchronize).
    #[doc(alias = "gather", alias = "index_select", alias = "embedding")]
    #[track_caller]
    // rustc quotes the line with `Out` if it cannot infer that.
    #[rustfmt::skip]
    pub fn take<A, R: Shape, Others, Out: Shape, At, OutAt>( // Call this in `tensor!`, or give the result a type.
        &self,
        axis: A,
        ids: &Tensor<R, impl Indices<At>, impl SameDevice<D>>,
    ) -> Tensor<Out, E, D>
    where
        Self: IndexedAlong<A, R, Others, At>,
        Others: Combines<R, Out, OutAt>,
    {
        let x = self.named("take");
        x.gives_across(x.take(Axes::spanning(axis), ids.named("take"), Out::AXES))
    }

    /// The elements at which `mask` is true, in its row-major order. Its axes give way to the run-time axis `found`.
    ///
    /// On a GPU this waits for the mask, because its values decide the size of the result.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B = 2, T = 2, D = 2, Kept }
    /// let (x, is_real) = (arange((B, T, D)), tensor!([B, T; bool] = [[true, false], [false, true]]));
    /// let tokens: Tensor![Kept, D] = x.take_where(&is_real, Kept);
    /// assert_eq!(tokens.to_vec(), [0.0, 1.0, 6.0, 7.0]);
    /// assert_eq!(tensor!(x.take_where(x > 4.0, Kept)).to_vec(), [5.0, 6.0, 7.0]);
    /// ```
    #[doc(alias = "filter", alias = "masked_select", alias = "compress")]
    #[track_caller]
    pub fn take_where<M: Shape, Found, Out: Shape, At>(
        &self,
        mask: &Tensor<M, impl Mask, impl SameDevice<D>>,
        found: impl NamesAxis<Found, At>,
    ) -> Tensor<Out, E, D>
    where
        Self: PicksWhere<M, Found, Out, At>,
    {
        let x = self.named("take_where");
        x.gives(x.take_where(mask.named(x.op), Axes::of(found)))
    }

    /// For each of these indices, `f32` zeros along a new last axis, with a one at the index.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, Class = 3 }
    /// let hot: Tensor![B, Class] = tensor!([B; i64] = [2, 0]).one_hot(Class);
    /// assert_eq!(hot.to_vec(), [0.0, 0.0, 1.0, 1.0, 0.0, 0.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If an index is negative or past the end. A GPU reports this at the [next read](crate::Placement::synchronize).
    #[track_caller]
    pub fn one_hot<A, Out: Shape, At>(&self, axis: A) -> Tensor<Out, f32, D>
    where
        Self: AppendsAxis<A, Out, At>,
        E: Integer,
    {
        let x = self.named("one_hot");
        let (name, len) = (Axes::of(axis).names[0], Axes::of(axis).dims()[0]);
        x.points_into(name, len);
        x.gives(x.refusing(move |index, _| outside_axis(index, name, len), || x.raw.one_hot(len, DType::F32)))
    }

    /// The positions along an axis at which this mask is true, in order, along the run-time axis `found`.
    /// [`take`](Self::take) then picks those rows. The mask has no other axis, since each row would have its own count.
    ///
    /// On a GPU this waits for the mask, because its values decide the size of the result.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { N = 4, Kept }
    /// let x = tensor!([N] = [-1.0, 2.0, 0.0, 5.0]);
    /// let positive: Tensor![Kept] = tensor!(x.take(N, (x > 0.0).nonzero(N, Kept)));
    /// assert_eq!(positive.to_vec(), [2.0, 5.0]);
    /// ```
    #[doc(alias = "argwhere", alias = "flatnonzero")]
    #[track_caller]
    pub fn nonzero<A, Found: Dim, At>(
        &self,
        axis: A,
        found: impl NamesAxis<Found, At>,
    ) -> Tensor<(Found,), i64, D>
    where
        Self: CountsAlong<A, Found, At>,
        E: Mask,
    {
        let x = self.named("nonzero");
        x.position(Axes::of(axis));
        x.gives(x.nonzero(Axes::of(found)))
    }
}

impl<S: Shape, E: Arithmetic, D: Placement> Tensor<S, E, D> {
    /// This tensor with `values` added where [`take`](Self::take) would read them, so they have the axes of `take`'s
    /// result. Repeated indices add up.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, Class = 3 }
    /// let labels = tensor!([B; i64] = [2, 0, 2]);
    /// let counts: Tensor![Class] = tensor!(zeros(Class).scatter_add(Class, labels, ones(labels.axis(B))));
    /// assert_eq!(counts.to_vec(), [1.0, 0.0, 2.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If an index is negative or past the end. A GPU reports this at the [next read](crate::Placement::synchronize).
    #[doc(alias = "index_add")]
    #[track_caller]
    pub fn scatter_add<A, R: Shape, V: Shape, Others, At, ValuesAt>(
        &self,
        axis: A,
        ids: &Tensor<R, impl Indices<At>, impl SameDevice<D>>,
        values: &Tensor<V, impl SameElement<E>, impl SameDevice<D>>,
    ) -> Self
    where
        Self: IndexedAlong<A, V, Others, At>,
        Others: TakesValues<R, V, ValuesAt>,
    {
        let x = self.named("scatter_add");
        x.gives(x.scatter_add(Axes::of(axis), ids.named(x.op), values.named(x.op)))
    }
}
