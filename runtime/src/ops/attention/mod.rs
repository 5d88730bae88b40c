//! Attention as one operation.

mod backward;
mod named;
mod op;
pub(crate) mod rules;

use crate::shape::axis::{Axes, AxisInfo};
use crate::shape::rules::NamesAxisToMix;
use crate::tensor::device::SameDevice;
use crate::tensor::element::{Mask, SameElement};
use crate::{Float, Placement, Shape, Tensor};
use named::Visible;
use rules::{KeysFor, QueriesAlong, ValuesFor, VisibleBy};

impl<S: Shape, E: Float, D: Placement> Tensor<S, E, D> {
    /// Scaled dot-product attention from these queries. Neither pass stores the whole matrix of scores.
    ///
    /// It is `(q.dot(k, over) / sqrt(n)).softmax(along).dot(v, along)`, where `n` is the size of `over`. The values
    /// have the keys' axes, with any one axis in place of `over`, and that axis takes `over`'s place in the result.
    /// Keys and values are shared along the axes that only the queries have, which gives grouped-query attention.
    /// The keys' axis `along` is used up, so the queries' own time axis may have the same name.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T, S, Dh = 2, Dv = 1 }
    /// let q = tensor!([T, Dh] = [[100.0, 0.0], [0.0, 0.0]]);
    /// let k = tensor!([S, Dh] = [[0.0, 1.0], [1.0, 0.0]]);
    /// let v = tensor!([S, Dv] = [[10.0], [20.0]]);
    /// let y: Tensor![T, Dv] = tensor!(q.attention(k, v, Dh, S));
    /// assert_close!(y, tensor!([T, Dv] = [[20.0], [15.0]]));
    /// ```
    #[doc(alias = "scaled_dot_product_attention", alias = "sdpa")]
    #[track_caller]
    pub fn attention<K, V, F, G, Over, Key, Shared, Out: Shape, At>(
        &self,
        keys: &Tensor<K, impl SameElement<E, F>, impl SameDevice<D, G>>,
        values: &Tensor<V, impl SameElement<F>, impl SameDevice<G>>,
        over: impl NamesAxisToMix<Over>,
        along: impl NamesAxisToMix<Key, Over>,
    ) -> Tensor<Out, E, D>
    where
        K: Shape + KeysFor<S, Over, Key, Shared, At>,
        V: Shape + ValuesFor<S, Over, Key, Shared, Out, At>,
    {
        let q = self.named("attention");
        q.gives(q.attention(
            keys.named(q.op),
            values.named(q.op),
            Axes::of(over),
            Axes::of(along),
            Visible::All,
        ))
    }

    /// [`attention`](Self::attention) in which a query sees no later key.
    ///
    /// `time` is the queries' axis and `along` the keys'. Their last positions are level, so new queries see all the
    /// keys from a cache. Nothing of a later key or value, not even a NaN, reaches a query's result or gradient.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T, S, Dh = 1 }
    /// let (q, k) = (zeros((T::of(2), Dh)), zeros((S::of(3), Dh)));
    /// let v = tensor!([S, Dh] = [[2.0], [4.0], [9.0]]);
    /// let y: Tensor![T, Dh] = tensor!(q.causal_attention(k, v, Dh, T, S));
    /// assert_close!(y, tensor!([T, Dh] = [[3.0], [5.0]]));
    /// ```
    #[track_caller]
    pub fn causal_attention<K, V, F, G, Over, Time, Key, Shared, Out: Shape, At, TimeAt>(
        &self,
        keys: &Tensor<K, impl SameElement<E, F>, impl SameDevice<D, G>>,
        values: &Tensor<V, impl SameElement<F>, impl SameDevice<G>>,
        over: impl NamesAxisToMix<Over>,
        time: impl NamesAxisToMix<Time, Over> + QueriesAlong<S, Time, Over, Shared, TimeAt>,
        along: impl NamesAxisToMix<Key, Time>,
    ) -> Tensor<Out, E, D>
    where
        K: Shape + KeysFor<S, Over, Key, Shared, At>,
        V: Shape + ValuesFor<S, Over, Key, Shared, Out, At>,
    {
        let (q, visible) = (self.named("causal_attention"), Visible::Earlier(Axes::of(time)));
        q.gives(q.attention(keys.named(q.op), values.named(q.op), Axes::of(over), Axes::of(along), visible))
    }

    /// [`attention`](Self::attention) in which a query sees only the keys where `visible` is true. A query that sees
    /// none gives 0. Nothing of a hidden key or value, not even a NaN, reaches a query's result or gradient.
    ///
    /// The mask may have `along` and any of the queries' axes but `over`, so here the queries must not have `along`.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T, S, Dh = 1 }
    /// let (q, k) = (zeros((T::of(2), Dh)), zeros((S::of(2), Dh)));
    /// let v = tensor!([S, Dh] = [[2.0], [4.0]]);
    /// let visible = tensor!([T, S; bool] = [[false, true], [false, false]]);
    /// let y: Tensor![T, Dh] = tensor!(q.masked_attention(k, v, Dh, S, visible));
    /// assert_eq!(y.to_vec(), [4.0, 0.0]);
    /// ```
    #[track_caller]
    pub fn masked_attention<K, V, M: Shape, F, G, Over, Key, Shared, Out: Shape, At, MaskAt>(
        &self,
        keys: &Tensor<K, impl SameElement<E, F>, impl SameDevice<D, G>>,
        values: &Tensor<V, impl SameElement<F>, impl SameDevice<G>>,
        over: impl NamesAxisToMix<Over>,
        along: impl NamesAxisToMix<Key, Over>,
        visible: &Tensor<M, impl Mask, impl SameDevice<D>>,
    ) -> Tensor<Out, E, D>
    where
        K: Shape + KeysFor<S, Over, Key, Shared, At>,
        V: Shape + ValuesFor<S, Over, Key, Shared, Out, At>,
        Self: VisibleBy<M, Over, Key, Shared, MaskAt>,
    {
        const { AxisInfo::assert_distinct(<Self as VisibleBy<M, Over, Key, Shared, MaskAt>>::__SCORES) };
        let q = self.named("masked_attention");
        let visible = Visible::Where(visible.named(q.op));
        q.gives(q.attention(keys.named(q.op), values.named(q.op), Axes::of(over), Axes::of(along), visible))
    }
}
