//! Attention as one operation.

mod backward;
mod named;
mod op;
pub(crate) mod rules;
pub(crate) mod scores;
pub(crate) mod settings;

use crate::shape::axis::{Axes, AxisInfo};
use crate::shape::rules::NamesAxisToMix;
use crate::tensor::device::SameDevice;
use crate::tensor::element::{Mask, SameElement};
use crate::{Float, Placement, Shape, Tensor};
use rules::{AttendsBy, KeysFor, QueriesAlong, ValuesFor, VisibleBy};
use settings::Settings;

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
        let (axes, settings) = ([Axes::of(over), Axes::of(along)], Settings::default());
        q.gives(q.attention(keys.named(q.op), values.named(q.op), axes, None, &settings))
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
        let (q, axes) = (self.named("causal_attention"), [Axes::of(over), Axes::of(along)]);
        let settings = Settings { causal: true, ..Settings::default() };
        q.gives(q.attention(keys.named(q.op), values.named(q.op), axes, Some(Axes::of(time)), &settings))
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
        let (q, axes) = (self.named("masked_attention"), [Axes::of(over), Axes::of(along)]);
        let settings = Settings { mask: Some(visible.named(q.op)), ..Settings::default() };
        q.gives(q.attention(keys.named(q.op), values.named(q.op), axes, None, &settings))
    }

    /// [`attention`](Self::attention) with any of the settings of [`Attend`](crate::Attend): causality, a mask, a
    /// sliding window, a scale, a soft cap, a bias and dropout. Neither pass stores the whole matrix of scores.
    ///
    /// `time` is the queries' axis and `along` the keys'. Their last positions are level. If they are one name, that
    /// axis of a mask or a bias stands for the keys. A query that sees no key gives 0, and nothing of a hidden key or
    /// value, not even a NaN, reaches a query's result or gradient.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, T, S, Dh = 1 }
    /// let (q, k) = (zeros((B::of(1), T::of(3), Dh)), zeros((S::of(3), Dh)));
    /// let v = tensor!([S, Dh] = [[2.0], [4.0], [9.0]]);
    /// let not_padding = tensor!([B, S; bool] = [[false, true, true]]);
    /// let y: Tensor![B, T, Dh] = tensor!(q.attention_with(k, v, Dh, T, S, Attend::new().causal().visible(&not_padding)));
    /// assert_close!(y, tensor!([B, T, Dh] = [[[0.0], [4.0], [6.5]]]));
    ///
    /// let bias = tensor!([S] = [1.0, 3.0, 2.0]).ln();
    /// let y = q.attention_with(&k, &v, Dh, T, S, Attend::new().causal().window(2).bias(&bias));
    /// assert_close!(y, tensor!([B, T, Dh] = [[[2.0], [3.5], [6.0]]]));
    /// ```
    ///
    /// # Panics
    ///
    /// If two operands, the mask and the bias included, differ in device or in the size of an axis.
    #[doc(alias = "flex_attention")]
    #[track_caller]
    pub fn attention_with<K, V, F, G, Over, Time, Key, Shared, Out: Shape, At, TimeAt, SettingsAt>(
        &self,
        keys: &Tensor<K, impl SameElement<E, F>, impl SameDevice<D, G>>,
        values: &Tensor<V, impl SameElement<F>, impl SameDevice<G>>,
        over: impl NamesAxisToMix<Over>,
        time: impl NamesAxisToMix<Time, Over> + QueriesAlong<S, Time, Over, Shared, TimeAt>,
        along: impl NamesAxisToMix<Key, Time>,
        settings: impl AttendsBy<S, Over, Key, Shared, E, D, SettingsAt>,
    ) -> Tensor<Out, E, D>
    where
        K: Shape + KeysFor<S, Over, Key, Shared, At>,
        V: Shape + ValuesFor<S, Over, Key, Shared, Out, At>,
    {
        let (q, axes) = (self.named("attention_with"), [Axes::of(over), Axes::of(along)]);
        let (time, settings) = (Some(Axes::of(time)), settings.__settings());
        q.gives(q.attention(keys.named(q.op), values.named(q.op), axes, time, &settings))
    }
}
