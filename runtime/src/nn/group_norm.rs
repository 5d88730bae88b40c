//! Normalising groups of channels.

use super::arguments::{LayerAxis, SpannedAxes};
use super::rules::{FeedsEach, TakesElements};
use super::setting::not_negative;
use super::weight::{Weight, cast_optional, raw_of};
use super::{Layer, Mode, Module};
use crate::named::fail;
use crate::shape::Prepend;
use crate::shape::axis::Axes;
use crate::tensor::element::SameElement;
use crate::{Axis, Float, Placement, Shape, Tensor};
use std::fmt;
use std::marker::PhantomData;

/// Gives each group of the channels `C`, together with the axes `Over`, mean 0 and variance 1, then scales and shifts
/// each channel. All other axes pass through, and are never mixed.
///
/// `Over` is a tuple, such as `(H, W)`, `(T,)` or `()`. With a group for each channel, this is instance norm.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { B, C = 4, H, W }
/// let norm: nn::GroupNorm<C, (H, W)> = nn::GroupNorm::new(C, 2, (H, W));
/// let x = tensor!([B, C, H, W] = [[[[1.0]], [[3.0]], [[10.0]], [[50.0]]]]);
/// assert_close!(norm.forward(&x), tensor!([B, C, H, W] = [[[[-1.0]], [[1.0]], [[-1.0]], [[1.0]]]]));
/// ```
///
/// Its tensors are `weight` `[C]` and `bias` `[C]`.
#[derive(Module)]
#[module(crate = crate)]
pub struct GroupNorm<C: Axis, Over: Shape, E = f32> {
    weight: Weight<(C,), E>,
    bias: Option<Weight<(C,), E>>,
    groups: usize,
    eps: f64,
    #[module(skip)]
    over: PhantomData<fn() -> Over>,
}

// A derive would ask the same of `Over`, which `Shape` does not imply.
impl<C: Axis, Over: Shape, E> Clone for GroupNorm<C, Over, E> {
    fn clone(&self) -> Self {
        Self { weight: self.weight.clone(), bias: self.bias.clone(), ..*self }
    }
}

impl<C: Axis, Over: Shape, E> fmt::Debug for GroupNorm<C, Over, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GroupNorm")
            .field("weight", &self.weight)
            .field("bias", &self.bias)
            .field("groups", &self.groups)
            .field("over", &format_args!("{}", Axes::named(Over::AXES)))
            .field("eps", &self.eps)
            .finish()
    }
}

impl<C: Axis, Over: Shape> GroupNorm<C, Over> {
    /// A layer with weight 1, bias 0, and 1e-5 for [`eps`](Self::eps). `over` is one axis, a tuple of them, or `()`.
    ///
    /// # Panics
    ///
    /// If the channels do not divide into the groups, or are among `over`.
    #[must_use]
    #[track_caller]
    pub fn new<At>(channels: impl LayerAxis<C, At>, groups: usize, over: impl SpannedAxes<Over, At>) -> Self {
        let (_, len) = (over, channels.__size());
        if groups == 0 || !len.is_multiple_of(groups) {
            fail("GroupNorm", format_args!("`{}={len}` does not divide into {groups} groups", C::INFO));
        }
        if Over::AXES.contains(&C::INFO) {
            fail(
                "GroupNorm",
                format_args!("`{}` is the channel axis, so leave it out of the others", C::INFO),
            );
        }
        let (weight, bias) = (Weight::filled(&[len], 1), Some(Weight::filled(&[len], 0)));
        Self { weight, bias, groups, eps: 1e-5, over: PhantomData }
    }
}

impl<C: Axis, Over: Shape, E: Float> GroupNorm<C, Over, E> {
    /// Sets what is added to the variance.
    ///
    /// # Panics
    ///
    /// If that is negative or not finite.
    #[must_use]
    #[track_caller]
    pub fn eps(self, eps: f64) -> Self {
        Self { eps: not_negative("`eps`", eps), ..self }
    }

    /// The layer with no bias.
    #[must_use]
    pub fn without_bias(self) -> Self {
        Self { bias: None, ..self }
    }

    /// A layer of another element type, with parameters of its own.
    #[must_use]
    #[track_caller]
    pub fn cast<F: Float>(&self) -> GroupNorm<C, Over, F> {
        let Self { groups, eps, over, .. } = *self;
        GroupNorm { weight: self.weight.cast(), bias: cast_optional(&self.bias), groups, eps, over }
    }

    /// The scale.
    pub fn weight(&self) -> Tensor<(C,), E> {
        self.weight.tensor()
    }

    /// The shift, if there is one.
    #[must_use]
    pub fn bias(&self) -> Option<Tensor<(C,), E>> {
        self.bias.as_ref().map(Weight::tensor)
    }
}

impl<C: Axis, Over: Shape + Prepend<C, Out = All>, All: Shape, E: Float> GroupNorm<C, Over, E> {
    /// Normalises each group. The result has `x`'s axes.
    #[track_caller]
    pub fn forward<S: Shape, D: Placement, Y: Shape, At>(
        &self,
        x: &Tensor<S, impl SameElement<E>, D>,
    ) -> Tensor<Y, E, D>
    where
        S: FeedsEach<All, All, Y, At>,
    {
        let x = x.named("GroupNorm");
        x.input::<C>(self.weight.len(0), &self.weight.raw);
        let over = x.spanned(Axes::named(All::AXES));
        x.gives(x.group_norm(&over, self.groups, self.eps, &self.weight.raw, raw_of(&self.bias)))
    }
}

impl<C: Axis, Over: Shape + Prepend<C, Out = All>, All: Shape, E, S, F, D: Placement, Y: Shape, I>
    Layer<Tensor<S, F, D>, Tensor<Y, E, D>, I> for GroupNorm<C, Over, E>
where
    S: Shape + FeedsEach<All, All, Y, I>,
    E: TakesElements<F>,
{
    fn apply(&self, x: &Tensor<S, F, D>, _: Mode<'_>) -> Tensor<Y, E, D> {
        self.forward(E::__same(x))
    }
}
