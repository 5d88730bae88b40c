//! Multi-head attention.

mod block;
mod projectors;
pub(crate) mod rules;

use super::arguments::LayerAxis;
use super::rules::{FeedsEach, MasksMemory, MemoryFor};
use super::weight::{Weight, cast_optional, raw_of};
use super::{Linear, Module};
use crate::autograd::Raw;
use crate::named::{Named, Window, fail};
use crate::ops::attention::settings::Settings;
use crate::shape::axis::{Axes, AxisInfo, Dim, Group};
use crate::shape::rules::NamesAxisToMix;
use crate::tensor::device::SameDevice;
use crate::tensor::element::{Mask, SameElement};
use crate::{Axis, Extent, Float, Placement, Rng, Shape, Shard, Tensor};
pub use block::TransformerBlock;
use projectors::{Memory, Projectors};
use rules::{AttendsToItselfBy, AttendsToMemoryBy, QueriesMemoryAlong};

crate::axes! {
    /// The queries, the keys and the values of a [`MultiHeadAttention`], one after the other.
    pub Projections,
    /// The heads of a [`MultiHeadAttention`], for a mask or a bias that differs between them.
    pub Heads,
}

/// Attention with several heads over the features `A`, with projections in and out.
///
/// Each method takes the axis to attend along. The result has the queries' axes.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { B, T, S, D = 8 }
/// let attention = nn::MultiHeadAttention::new(D, 2, &mut seeded(0));
/// let (x, memory) = (ones((B::of(1), T::of(3), D)), ones((B::of(1), S::of(5), D)));
/// let y: Tensor![B, T, D] = attention.forward_causal(&x, T);
/// let y: Tensor![B, T, D] = attention.forward_cross(&y, &memory, S);
/// ```
///
/// Its tensors are `in_proj_weight` `[Projections, A]` and `in_proj_bias` `[Projections]`, which hold queries, keys and
/// values in that order, and the [`Linear`] `out_proj`. Dropout on the weights is one of the settings of
/// [`forward_with`](Self::forward_with).
#[derive(Clone, Debug, Module)]
#[module(crate = crate)]
pub struct MultiHeadAttention<A: Axis, E = f32> {
    in_proj_weight: Weight<(Projections, A), E>,
    in_proj_bias: Option<Weight<(Projections,), E>>,
    out_proj: Linear<A, A, E>,
    heads: usize,
}

impl<A: Axis> MultiHeadAttention<A> {
    /// A layer with Xavier-uniform projections in, a projection out as [`Linear`]'s, and biases of zero.
    ///
    /// # Panics
    ///
    /// If the features do not divide into that many heads.
    #[must_use]
    #[track_caller]
    pub fn new<At>(features: impl LayerAxis<A, At>, heads: usize, rng: &mut Rng) -> Self {
        Self::of_size("MultiHeadAttention", features.__size(), heads, rng)
    }

    #[track_caller]
    fn of_size(op: &str, len: usize, heads: usize, rng: &mut Rng) -> Self {
        if heads == 0 || !len.is_multiple_of(heads) {
            fail(op, format_args!("`{}={len}` does not divide into {heads} heads", A::INFO));
        }
        let all = len.saturating_mul(3);
        Self {
            // Xavier's bound is sqrt(6 / (len + 3 * len)).
            in_proj_weight: Weight::uniform(&[all, len], len as f64 / 1.5, rng),
            in_proj_bias: Some(Weight::filled(&[all], 0)),
            out_proj: Linear {
                weight: Weight::uniform(&[len, len], len as f64, rng).into(),
                bias: Some(Weight::filled(&[len], 0)),
            },
            heads,
        }
    }
}

impl<A: Axis, E: Float> MultiHeadAttention<A, E> {
    /// The layer with no biases.
    #[must_use]
    pub fn without_bias(self) -> Self {
        Self { in_proj_bias: None, out_proj: self.out_proj.without_bias(), ..self }
    }

    /// Leaves each process of a [group](crate::processes) some of the heads, with their part of the weights.
    ///
    /// The layer takes and gives what it did, and its files are the same. Its parameters are new ones, and a method that
    /// returns one gathers it, so every process must call that.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// use shapewise::processes::World;
    ///
    /// axes! { T, D = 8 }
    /// let (layer, x) = (nn::MultiHeadAttention::new(D, 4, &mut seeded(0)), randn((T::of(3), D), &mut seeded(1)));
    /// assert_close!(layer.clone().shard_heads(World).forward(&x, T), layer.forward(&x, T));
    /// ```
    ///
    /// # Panics
    ///
    /// If the heads are sharded already, or a weight is packed.
    #[must_use]
    #[track_caller]
    pub fn shard_heads<G: Group>(self, _group: G) -> Self {
        const OP: &str = "shard_heads";
        if self.in_proj_weight.axes[0].is_sharded() || self.out_proj.packing().is_some() {
            fail(OP, "the layer's heads are sharded already, or its weights are packed");
        }
        let (own, heads) = (G::DIRECTIONS.share(self.heads), self.heads);
        Window::of_new(OP, Axes::spanning(Shard::<Heads, G>::of(heads)), "");
        let inward = const { &[Projections::INFO.sharded(G::DIRECTIONS).in_blocks(3), A::INFO] };
        let outward = const { &[A::INFO, A::INFO.unsharded().sharded(G::DIRECTIONS)] };
        let weight = self.out_proj.weight.weight().sharded(OP, outward, own.clone(), heads).into();
        Self {
            in_proj_weight: self.in_proj_weight.sharded(OP, inward, own.clone(), heads),
            in_proj_bias: self.in_proj_bias.map(|bias| bias.sharded(OP, &inward[..1], own, heads)),
            out_proj: Linear { weight, ..self.out_proj },
            heads,
        }
    }

    /// A layer of another element type, with parameters of its own.
    #[must_use]
    #[track_caller]
    pub fn cast<F: Float>(&self) -> MultiHeadAttention<A, F> {
        MultiHeadAttention {
            in_proj_weight: self.in_proj_weight.cast(),
            in_proj_bias: cast_optional(&self.in_proj_bias),
            out_proj: self.out_proj.cast(),
            heads: self.heads,
        }
    }

    /// The weight of the projections in. It is the parameter itself, so [`Gradients::of`](crate::Gradients::of) knows it.
    pub fn in_proj_weight(&self) -> Tensor<(Projections, A), E> {
        self.in_proj_weight.tensor()
    }

    /// The bias of the projections in, if there is one.
    #[must_use]
    pub fn in_proj_bias(&self) -> Option<Tensor<(Projections,), E>> {
        self.in_proj_bias.as_ref().map(Weight::tensor)
    }

    /// The projection out. It is square, so its weight is its [`twin_weight`](Linear::twin_weight).
    #[must_use]
    pub fn out_proj(&self) -> &Linear<A, A, E> {
        &self.out_proj
    }

    /// The heads, as an axis with its size.
    #[must_use]
    pub fn heads(&self) -> Extent<Heads> {
        Heads::of(self.heads)
    }

    /// Self-attention: each position on `along` sees all of them.
    #[track_caller]
    pub fn forward<S: Shape, D: Placement, T, Y: Shape, At>(
        &self,
        x: &Tensor<S, impl SameElement<E>, D>,
        along: impl NamesAxisToMix<T>,
    ) -> Tensor<Y, E, D>
    where
        S: FeedsEach<(T, A), (T, A), Y, At>,
    {
        let x = x.named("MultiHeadAttention");
        x.gives(self.attend(x, Memory::Itself, Axes::of(along), &Settings::default()))
    }

    /// Self-attention in which a position sees only itself and earlier ones.
    #[track_caller]
    pub fn forward_causal<S: Shape, D: Placement, T, Y: Shape, At>(
        &self,
        x: &Tensor<S, impl SameElement<E>, D>,
        along: impl NamesAxisToMix<T>,
    ) -> Tensor<Y, E, D>
    where
        S: FeedsEach<(T, A), (T, A), Y, At>,
    {
        let x = x.named("MultiHeadAttention");
        x.gives(self.attend(
            x,
            Memory::Itself,
            Axes::of(along),
            &Settings { causal: true, ..Settings::default() },
        ))
    }

    /// Self-attention with any of the settings of [`Attend`](crate::Attend).
    ///
    /// In a mask or a bias, the keys' axis is the twin of `along`. It may also have [`Heads`], and any of `x`'s axes
    /// but the features. A query that sees nothing gives the bias of `out_proj`.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// # axes! { B, T, D = 8 }
    /// # let rng = &mut seeded(0);
    /// # let (attention, mode) = (nn::MultiHeadAttention::new(D, 2, rng), Mode::train(rng));
    /// let (x, not_padding) = (ones((B::of(1), T::of(3), D)), tensor!([B, T; bool] = [[false, true, true]]));
    /// let y: Tensor![B, T, D] =
    ///     attention.forward_with(&x, T, Attend::new().causal().visible(&not_padding.twin(T)).dropout(0.1, mode));
    /// ```
    #[track_caller]
    pub fn forward_with<S: Shape, D: Placement, T, Y: Shape, At, SettingsAt>(
        &self,
        x: &Tensor<S, impl SameElement<E>, D>,
        along: impl NamesAxisToMix<T>,
        settings: impl AttendsToItselfBy<T, E, D, At, SettingsAt>,
    ) -> Tensor<Y, E, D>
    where
        S: FeedsEach<(T, A), (T, A), Y, At>,
    {
        let x = x.named("MultiHeadAttention");
        x.gives(self.attend(x, Memory::Itself, Axes::of(along), &settings.__settings()))
    }

    /// Attention from `x` to the positions on `along` in `memory`. `x` must have all the memory's other axes.
    #[track_caller]
    pub fn forward_cross<S: Shape, F, D: Placement, M: Shape, Key, Y: Shape, At>(
        &self,
        x: &Tensor<S, impl SameElement<E, F>, D>,
        memory: &Tensor<M, impl SameElement<F>, impl SameDevice<D>>,
        along: impl NamesAxisToMix<Key>,
    ) -> Tensor<Y, E, D>
    where
        M: MemoryFor<S, A, Key, Y, At>,
    {
        let x = x.named("MultiHeadAttention");
        x.gives(self.attend(
            x,
            Memory::Other(memory.named(x.op), None),
            Axes::of(along),
            &Settings::default(),
        ))
    }

    /// [`forward_cross`](Self::forward_cross) to the positions where `visible` is true.
    ///
    /// The mask has `along`, and any of `x`'s axes but the features. So `x` must not have `along`: for self-attention,
    /// the memory is `x` under a twin. A query that sees nothing gives the bias of `out_proj`.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// # axes! { B, T, D = 8 }
    /// # let attention = nn::MultiHeadAttention::new(D, 2, &mut seeded(0));
    /// let (x, not_padding) = (ones((B::of(1), T::of(3), D)), tensor!([B, T; bool] = [[true, true, false]]));
    /// let y: Tensor![B, T, D] = attention.forward_masked(&x, &x.twin(T), Twin::<T>, &not_padding.twin(T));
    /// ```
    #[track_caller]
    pub fn forward_masked<S: Shape, F, D: Placement, M: Shape, V: Shape, Key, Y: Shape, At, MaskAt>(
        &self,
        x: &Tensor<S, impl SameElement<E, F>, D>,
        memory: &Tensor<M, impl SameElement<F>, impl SameDevice<D>>,
        along: impl NamesAxisToMix<Key>,
        visible: &Tensor<V, impl Mask, impl SameDevice<D>>,
    ) -> Tensor<Y, E, D>
    where
        M: MemoryFor<S, A, Key, Y, At>,
        Self: MasksMemory<V, At, MaskAt>,
    {
        const { AxisInfo::assert_distinct(<Self as MasksMemory<V, At, MaskAt>>::__SCORES) };
        let x = x.named("MultiHeadAttention");
        let settings = Settings { mask: Some(visible.named(x.op)), ..Settings::default() };
        x.gives(self.attend(x, Memory::Other(memory.named(x.op), None), Axes::of(along), &settings))
    }

    /// [`forward_cross`](Self::forward_cross) with any of the settings of [`Attend`](crate::Attend).
    ///
    /// `time` is the queries' axis, whose last position is level with the memory's. A mask or a bias has `along`, and
    /// may have [`Heads`] and any of `x`'s axes but the features.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// # axes! { B, T, S, D = 8 }
    /// # let attention = nn::MultiHeadAttention::new(D, 2, &mut seeded(0));
    /// let (x, memory) = (ones((B::of(1), T::of(3), D)), ones((B::of(1), S::of(5), D)));
    /// let bias = arange((attention.heads(), S::of(5)));
    /// let y: Tensor![B, T, D] = attention.forward_cross_with(&x, &memory, T, S, Attend::new().bias(&bias));
    /// ```
    #[track_caller]
    pub fn forward_cross_with<
        S: Shape,
        F,
        D: Placement,
        M: Shape,
        Time,
        Key,
        Q,
        Y: Shape,
        At,
        TimeAt,
        SettingsAt,
    >(
        &self,
        x: &Tensor<S, impl SameElement<E, F>, D>,
        memory: &Tensor<M, impl SameElement<F>, impl SameDevice<D>>,
        time: impl NamesAxisToMix<Time> + QueriesMemoryAlong<Q, Time, Y, At, TimeAt>,
        along: impl NamesAxisToMix<Key, Time>,
        settings: impl AttendsToMemoryBy<E, D, At, SettingsAt>,
    ) -> Tensor<Y, E, D>
    where
        M: MemoryFor<S, A, Key, Q, At>,
    {
        let x = x.named("MultiHeadAttention");
        let memory = Memory::Other(memory.named(x.op), Some(x.position(Axes::of(time))));
        x.gives(self.attend(x, memory, Axes::of(along), &settings.__settings()))
    }

    /// Checks the size of an operand's features, and its device. Returns where the features are.
    #[track_caller]
    fn reads(&self, operand: Named<'_>) -> usize {
        operand.input::<A>(self.in_proj_weight.len(1), &self.in_proj_weight.raw)
    }

    #[track_caller]
    fn attend(&self, x: Named<'_>, memory: Memory<'_>, along: Axes, settings: &Settings<'_>) -> Raw {
        self.reads(x);
        if let Memory::Other(memory, _) = memory {
            self.reads(memory);
        }
        let projections = Projectors {
            inward: (&self.in_proj_weight.raw, raw_of(&self.in_proj_bias)),
            outward: (&self.out_proj.weight.matrix, raw_of(&self.out_proj.bias)),
            heads: self.heads,
            group: self.in_proj_weight.axes[0].group,
        };
        projections.attend(x, memory, A::INFO, along, settings)
    }
}
