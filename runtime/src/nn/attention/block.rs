//! A block of a transformer.

use super::MultiHeadAttention;
use super::projectors::Memory;
use super::rules::AttendsToItselfBy;
use crate::autograd::Raw;
use crate::named::Named;
use crate::nn::arguments::LayerAxis;
use crate::nn::rules::FeedsEach;
use crate::nn::{Dropout, LayerNorm, Linear, Mode, Module};
use crate::ops::attention::settings::Settings;
use crate::shape::axis::{Axes, Group};
use crate::shape::rules::NamesAxisToMix;
use crate::tensor::element::SameElement;
use crate::{Attend, Axis, Float, Placement, Rng, Shape, Tensor};
use shapewise_kernels::Unary;

/// Self-attention over the features `A`, and then a feed-forward layer of the width `Ff`. Each has a residual
/// connection and a layer norm. Its numbers, defaults and saved names are those of PyTorch's `TransformerEncoderLayer`.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { B, T, D = 8, Ff = 32 }
/// let rng = &mut seeded(0);
/// let encoder = nn::TransformerBlock::new(D, 2, Ff, rng);
/// let decoder = nn::TransformerBlock::new(D, 2, Ff, rng).norm_first().gelu().dropout(0.0);
/// let (x, not_padding) = (ones((B::of(1), T::of(3), D)), tensor!([B, T; bool] = [[true, true, false]]));
/// let y: Tensor![B, T, D] = encoder.forward_with(&x, T, Attend::new().visible(&not_padding.twin(T)), Mode::train(rng));
/// let y: Tensor![B, T, D] = decoder.forward_causal(&y, T, Mode::eval());
/// ```
///
/// Its tensors are those of the [`MultiHeadAttention`] `self_attn`, the [`Linear`]s `linear1` and `linear2`, and the
/// [`LayerNorm`]s `norm1` and `norm2`.
#[doc(alias = "TransformerEncoderLayer")]
#[derive(Clone, Debug, Module)]
#[module(crate = crate)]
pub struct TransformerBlock<A: Axis, Ff: Axis, E = f32> {
    self_attn: MultiHeadAttention<A, E>,
    linear1: Linear<A, Ff, E>,
    linear2: Linear<Ff, A, E>,
    norm1: LayerNorm<A, E>,
    norm2: LayerNorm<A, E>,
    dropout: Dropout,
    norms_first: bool,
    #[module(skip)]
    activation: Unary,
}

impl<A: Axis, Ff: Axis> TransformerBlock<A, Ff> {
    /// A block with a norm after each residual connection, ReLU, dropout of 0.1, and 1e-5 for [`eps`](Self::eps).
    ///
    /// # Panics
    ///
    /// If the features do not divide into that many heads.
    #[must_use]
    #[track_caller]
    pub fn new<At, HiddenAt>(
        features: impl LayerAxis<A, At>,
        heads: usize,
        hidden: impl LayerAxis<Ff, HiddenAt, At>,
        rng: &mut Rng,
    ) -> Self {
        let (len, width) = (features.__size(), hidden.__size());
        Self {
            self_attn: MultiHeadAttention::of_size("TransformerBlock", len, heads, rng),
            linear1: Linear::of_sizes(len, width, rng),
            linear2: Linear::of_sizes(width, len, rng),
            norm1: LayerNorm::new(features),
            norm2: LayerNorm::new(features),
            dropout: Dropout::new(0.1),
            norms_first: false,
            activation: Unary::Relu,
        }
    }
}

impl<A: Axis, Ff: Axis, E: Float> TransformerBlock<A, Ff, E> {
    /// Normalises the input of the attention and of the feed-forward layer, and not the sums after them.
    #[must_use]
    pub fn norm_first(self) -> Self {
        Self { norms_first: true, ..self }
    }

    /// The block with [`gelu`](Tensor::gelu) in place of ReLU.
    #[must_use]
    pub fn gelu(self) -> Self {
        Self { activation: Unary::Gelu, ..self }
    }

    /// Sets the probability of dropout on the weights of attention, on the hidden layer, and on both residual branches.
    ///
    /// # Panics
    ///
    /// If that is not between 0 and 1.
    #[must_use]
    #[track_caller]
    pub fn dropout(self, probability: f64) -> Self {
        Self { dropout: Dropout::new(probability), ..self }
    }

    /// Sets what the norms add to the variance.
    ///
    /// # Panics
    ///
    /// If that is negative or not finite.
    #[must_use]
    #[track_caller]
    pub fn eps(self, eps: f64) -> Self {
        Self { norm1: self.norm1.eps(eps), norm2: self.norm2.eps(eps), ..self }
    }

    /// Leaves each process of a group some of the heads, as [`MultiHeadAttention::shard_heads`] does. To share out the
    /// hidden units too, make the block with a [`Shard`](crate::Shard) for them.
    ///
    /// # Panics
    ///
    /// As that method does.
    #[must_use]
    #[track_caller]
    pub fn shard_heads(self, group: impl Group) -> Self {
        Self { self_attn: self.self_attn.shard_heads(group), ..self }
    }

    /// The block with no biases, in its norms either.
    #[must_use]
    pub fn without_bias(self) -> Self {
        Self {
            self_attn: self.self_attn.without_bias(),
            linear1: self.linear1.without_bias(),
            linear2: self.linear2.without_bias(),
            norm1: self.norm1.without_bias(),
            norm2: self.norm2.without_bias(),
            ..self
        }
    }

    /// A block of another element type, with parameters of its own.
    #[must_use]
    #[track_caller]
    pub fn cast<F: Float>(&self) -> TransformerBlock<A, Ff, F> {
        TransformerBlock {
            self_attn: self.self_attn.cast(),
            linear1: self.linear1.cast(),
            linear2: self.linear2.cast(),
            norm1: self.norm1.cast(),
            norm2: self.norm2.cast(),
            dropout: self.dropout,
            norms_first: self.norms_first,
            activation: self.activation,
        }
    }

    /// The attention.
    #[must_use]
    pub fn self_attn(&self) -> &MultiHeadAttention<A, E> {
        &self.self_attn
    }

    /// The map into the feed-forward layer.
    #[must_use]
    pub fn linear1(&self) -> &Linear<A, Ff, E> {
        &self.linear1
    }

    /// The map out of the feed-forward layer.
    #[must_use]
    pub fn linear2(&self) -> &Linear<Ff, A, E> {
        &self.linear2
    }

    /// The norm that goes with the attention.
    #[must_use]
    pub fn norm1(&self) -> &LayerNorm<A, E> {
        &self.norm1
    }

    /// The norm that goes with the feed-forward layer.
    #[must_use]
    pub fn norm2(&self) -> &LayerNorm<A, E> {
        &self.norm2
    }

    /// Each position on `along` sees all of them. All other axes pass through.
    #[track_caller]
    pub fn forward<S: Shape, D: Placement, T, Y: Shape, At>(
        &self,
        x: &Tensor<S, impl SameElement<E>, D>,
        along: impl NamesAxisToMix<T>,
        mode: Mode<'_>,
    ) -> Tensor<Y, E, D>
    where
        S: FeedsEach<(T, A), (T, A), Y, At>,
    {
        let x = x.named("TransformerBlock");
        x.gives(self.run(x, Axes::of(along), Settings::default(), mode))
    }

    /// A position sees only itself and earlier ones.
    #[track_caller]
    pub fn forward_causal<S: Shape, D: Placement, T, Y: Shape, At>(
        &self,
        x: &Tensor<S, impl SameElement<E>, D>,
        along: impl NamesAxisToMix<T>,
        mode: Mode<'_>,
    ) -> Tensor<Y, E, D>
    where
        S: FeedsEach<(T, A), (T, A), Y, At>,
    {
        let x = x.named("TransformerBlock");
        x.gives(self.run(x, Axes::of(along), Settings { causal: true, ..Settings::default() }, mode))
    }

    /// With the settings of [`MultiHeadAttention::forward_with`], in which the keys' axis is the twin of `along`. If they
    /// have a dropout, it replaces the block's on the weights of attention.
    #[track_caller]
    pub fn forward_with<S: Shape, D: Placement, T, Y: Shape, At, SettingsAt>(
        &self,
        x: &Tensor<S, impl SameElement<E>, D>,
        along: impl NamesAxisToMix<T>,
        settings: impl AttendsToItselfBy<T, E, D, At, SettingsAt>,
        mode: Mode<'_>,
    ) -> Tensor<Y, E, D>
    where
        S: FeedsEach<(T, A), (T, A), Y, At>,
    {
        let x = x.named("TransformerBlock");
        x.gives(self.run(x, Axes::of(along), settings.__settings(), mode))
    }

    #[track_caller]
    fn run<'a>(&self, x: Named<'_>, along: Axes, mut settings: Settings<'a>, mode: Mode<'a>) -> Raw {
        let at = self.self_attn.reads(x);
        settings.dropout =
            settings.dropout.or(Attend::new().dropout(self.dropout.probability, mode).erased.dropout);
        let axes = x.axes;
        let before = |norm: &LayerNorm<A, E>, x: &Raw| {
            if self.norms_first { norm.along(x, at, true) } else { Ok(x.clone()) }
        };
        let after = |norm: &LayerNorm<A, E>, x: &Raw, branch: &Raw| {
            let sum = (x.wide() + self.dropout.thinned(branch.wide(), (axes, x.dims()), mode)?)
                .cast(x.dtype())
                .eval()?;
            if self.norms_first { Ok(sum) } else { norm.along(&sum, at, true) }
        };
        let input = x.check(before(&self.norm1, x.raw));
        let mixed = self.self_attn.attend(Named { raw: &input, ..x }, Memory::Itself, along, &settings);
        let attended = x.check(after(&self.norm1, x.raw, &mixed));
        let hidden = self.linear1.along(x, &x.check(before(&self.norm2, &attended)), at);
        let wide = Vec::from_iter(axes.iter().map(|&axis| if axis == A::INFO { Ff::INFO } else { axis }));
        let active = self.dropout.thinned(hidden.wide().unary(self.activation), (&wide, hidden.dims()), mode);
        let active = x.check(active.and_then(|active| active.cast(hidden.dtype()).eval()));
        x.check(after(&self.norm2, &attended, &self.linear2.along(x, &active, at)))
    }
}
