//! Multi-head attention.

use super::arguments::LayerAxis;
use super::rules::{FeedsEach, MasksMemory, MemoryFor};
use super::weight::{Weight, affine, cast_optional, raw_of};
use super::{Linear, Module};
use crate::autograd::{Raw, inverse};
use crate::fuse::Expr;
use crate::named::{Named, fail};
use crate::shape::axis::{Axes, AxisInfo};
use crate::shape::rules::NamesAxisToMix;
use crate::tensor::device::SameDevice;
use crate::tensor::element::{Mask, SameElement};
use crate::{Axis, Float, Placement, Rng, Shape, Tensor};
use shapewise_kernels::{self as kernels, AxisSet, Dims};

crate::axes! { Projections }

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
/// values in that order, and the [`Linear`] `out_proj`. The matrix of scores is never stored, so there is no dropout
/// on it.
#[derive(Clone, Debug, Module)]
#[module(crate = crate)]
pub struct MultiHeadAttention<A: Axis, E = f32> {
    in_proj_weight: Weight<(Projections, A), E>,
    in_proj_bias: Option<Weight<(Projections,), E>>,
    out_proj: Linear<A, A, E>,
    heads: usize,
}

/// Which positions of the memory a query sees.
#[derive(Clone, Copy)]
enum Sees<'a> {
    All,
    Earlier,
    Where(Named<'a>),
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
        let len = features.__size();
        if heads == 0 || !len.is_multiple_of(heads) {
            fail(
                "MultiHeadAttention",
                format_args!("`{}={len}` does not divide into {heads} heads", A::INFO),
            );
        }
        let all = len.saturating_mul(3);
        Self {
            // Xavier's bound is sqrt(6 / (len + 3 * len)).
            in_proj_weight: Weight::uniform(&[all, len], len as f64 / 1.5, rng),
            in_proj_bias: Some(Weight::filled(&[all], 0)),
            out_proj: Linear {
                weight: Weight::uniform(&[len, len], len as f64, rng),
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
        x.gives(self.attend(x, None, Axes::of(along), Sees::All))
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
        x.gives(self.attend(x, None, Axes::of(along), Sees::Earlier))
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
        x.gives(self.attend(x, Some(memory.named(x.op)), Axes::of(along), Sees::All))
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
        x.gives(self.attend(x, Some(memory.named(x.op)), Axes::of(along), Sees::Where(visible.named(x.op))))
    }

    #[track_caller]
    fn attend(&self, x: Named<'_>, memory: Option<Named<'_>>, along: Axes, sees: Sees<'_>) -> Raw {
        let (weight, len) = (&self.in_proj_weight.raw, self.in_proj_weight.len(1));
        x.input::<A>(len, weight);
        memory.unwrap_or(x).input::<A>(len, weight);
        let projections = Projectors {
            inward: (weight, raw_of(&self.in_proj_bias)),
            outward: (&self.out_proj.weight.raw, raw_of(&self.out_proj.bias)),
            heads: self.heads,
        };
        projections.attend(x, memory, A::INFO, along, sees)
    }
}

/// The layer with its types erased: a weight and a bias for each way.
struct Projectors<'a> {
    inward: (&'a Raw, Option<&'a Raw>),
    outward: (&'a Raw, Option<&'a Raw>),
    heads: usize,
}

impl Projectors<'_> {
    /// Folds the operands to `[batch, position, feature]`. The batch is the axes that both have.
    #[track_caller]
    fn attend(
        &self,
        x: Named<'_>,
        other: Option<Named<'_>>,
        features: AxisInfo,
        along: Axes,
        sees: Sees<'_>,
    ) -> Raw {
        let memory = other.unwrap_or(x);
        let (key, feature) = (memory.position(along), x.sizes().at(features));
        let key_axis = memory.axes[key];
        x.meet(memory, x.sizes().find(key_axis).into_iter().collect());

        let is_shared = |at: &usize| x.axes[*at] != key_axis && memory.sizes().find(x.axes[*at]).is_some();
        let others = || (0..x.axes.len()).filter(|&at| at != feature);
        let (shared, own): (Dims, Dims) =
            (others().filter(is_shared).collect(), others().filter(|at| !is_shared(at)).collect());
        let count = |axes: &Dims| axes.iter().map(|&at| x.raw.dims()[at]).product::<usize>();
        let (batch, rows, keys, len) =
            (count(&shared), count(&own), memory.raw.dims()[key], x.raw.dims()[feature]);

        let order: Dims = shared.iter().chain(own.iter()).copied().chain([feature]).collect();
        let queries = x.raw.permute(&order);
        let memory = other.map(|memory| {
            let shared = shared.iter().map(|&at| memory.sizes().at(x.axes[at]));
            let order: Dims = shared.chain([key, memory.sizes().at(features)]).collect();
            memory.raw.permute(&order).reshape(&[batch, keys, len])
        });
        let mask = if let Sees::Where(mask) = sees {
            x.meet(mask, AxisSet::EMPTY);
            other.unwrap_or(x).meet(mask, AxisSet::EMPTY);
            // The scores have the queries' axes, with the keys in place of the features.
            let (last, mut dims) = (order.len() - 1, Dims::from(queries.dims()));
            dims[last] = keys;
            let place = |&axis: &AxisInfo| order.iter().position(|&at| x.axes[at] == axis).unwrap_or(last);
            let spread =
                Expr::leaf(mask.raw).broadcast(&dims, &mask.axes.iter().map(place).collect::<Dims>());
            Some(x.check(spread.eval().and_then(|mask| mask.reshape(&[batch, rows, keys]))))
        } else {
            None
        };
        let mixed = || {
            let (folded, causal) = (queries.reshape(&[batch, rows, len])?, matches!(sees, Sees::Earlier));
            self.run(&folded, memory.transpose()?, mask, causal)?.reshape(queries.dims())
        };
        x.check(mixed()).permute(&inverse(&order))
    }

    fn run(&self, x: &Raw, memory: Option<Raw>, mask: Option<Raw>, causal: bool) -> kernels::Result<Raw> {
        let ((weight, bias), heads, len) = (self.inward, self.heads, x.dims()[2]);
        // Those of queries, keys and values from `first` on, in one product.
        let project = |x: &Raw, first: usize, count: usize| {
            let part = |of: &Raw| of.slice(0, first * len, count * len, 1);
            let y = affine(x, 2, &part(weight), bias.map(part).as_ref())?;
            y.reshape(&[x.dims()[0], x.dims()[1], count, heads, len / heads])
        };
        let take = |from: &Raw, part: usize| from.select(2, part).move_axis(2, 1);
        let (q, k, v) = match memory {
            None => project(x, 0, 3).map(|all| (take(&all, 0), take(&all, 1), take(&all, 2)))?,
            Some(memory) => {
                let pair = project(&memory, 1, 2)?;
                (take(&project(x, 0, 1)?, 0), take(&pair, 0), take(&pair, 1))
            }
        };
        let (mask, scale) =
            (mask.map(|mask| mask.insert(1, heads)), ((len / heads).max(1) as f64).sqrt().recip());
        let mixed = q.attention(&k, &v, mask.as_ref(), causal, scale)?.move_axis(1, 2).reshape(x.dims())?;
        affine(&mixed, 2, self.outward.0, self.outward.1)
    }
}
