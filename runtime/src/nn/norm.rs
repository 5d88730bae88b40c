//! Normalising each vector by itself.

use super::arguments::LayerAxis;
use super::rules::{Feeds, TakesElements};
use super::setting::not_negative;
use super::weight::{Weight, cast_optional, raw_of};
use super::{Layer, Mode, Module};
use crate::autograd::Raw;
use crate::tensor::element::SameElement;
use crate::{Axis, DType, Float, Placement, Shape, Tensor};

/// Gives each vector along `A` mean 0 and variance 1, then scales and shifts it.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { B, D = 2 }
/// let y: Tensor![B, D] = nn::LayerNorm::new(D).forward(&tensor!([B, D] = [[10.0, 30.0]]));
/// assert_close!(y, tensor!([B, D] = [[-1.0, 1.0]]));
/// ```
///
/// Its tensors are `weight` `[A]` and `bias` `[A]`.
#[derive(Clone, Debug, Module)]
#[module(crate = crate)]
pub struct LayerNorm<A: Axis, E = f32> {
    weight: Weight<(A,), E>,
    bias: Option<Weight<(A,), E>>,
    eps: f64,
}

/// Gives each vector along `A` a mean square of 1, then scales it.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { B, D = 2 }
/// let y: Tensor![B, D] = nn::RmsNorm::new(D).forward(&tensor!([B, D] = [[10.0, 70.0]]));
/// assert_close!(y, tensor!([B, D] = [[0.2, 1.4]]));
/// ```
///
/// Its tensor is `weight` `[A]`.
#[derive(Clone, Debug, Module)]
#[module(crate = crate)]
pub struct RmsNorm<A: Axis, E = f32> {
    #[module(flatten)]
    norm: LayerNorm<A, E>,
    /// If not, it follows the element type.
    eps_is_set: bool,
}

/// The machine epsilon of the type that `E` computes in, which is PyTorch's default.
fn default_eps<E: Float>() -> f64 {
    if E::DTYPE == DType::F64 { f64::EPSILON } else { f32::EPSILON.into() }
}

impl<A: Axis> LayerNorm<A> {
    /// A layer with weight 1, bias 0, and 1e-5 for [`eps`](Self::eps).
    #[must_use]
    #[track_caller]
    pub fn new<At>(axis: impl LayerAxis<A, At>) -> Self {
        let dims = [axis.__size()];
        Self { weight: Weight::filled(&dims, 1), bias: Some(Weight::filled(&dims, 0)), eps: 1e-5 }
    }
}

impl<A: Axis> RmsNorm<A> {
    /// A layer with weight 1. Until [`eps`](Self::eps) is set, it is `f32::EPSILON`, or `f64::EPSILON` after a
    /// [`cast`](Self::cast) to `f64`.
    #[must_use]
    #[track_caller]
    pub fn new<At>(axis: impl LayerAxis<A, At>) -> Self {
        Self { norm: LayerNorm::new(axis).without_bias().eps(default_eps::<f32>()), eps_is_set: false }
    }
}

impl<A: Axis, E: Float> LayerNorm<A, E> {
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
    pub fn cast<F: Float>(&self) -> LayerNorm<A, F> {
        LayerNorm { weight: self.weight.cast(), bias: cast_optional(&self.bias), eps: self.eps }
    }

    /// The scale.
    pub fn weight(&self) -> Tensor<(A,), E> {
        self.weight.tensor()
    }

    /// The shift, if there is one.
    #[must_use]
    pub fn bias(&self) -> Option<Tensor<(A,), E>> {
        self.bias.as_ref().map(Weight::tensor)
    }

    /// Normalises along `A`, and passes all other axes through.
    #[track_caller]
    pub fn forward<S: Shape, D: Placement, Y: Shape, At>(
        &self,
        x: &Tensor<S, impl SameElement<E>, D>,
    ) -> Tensor<Y, E, D>
    where
        S: Feeds<A, A, Y, At>,
    {
        self.normalize("LayerNorm", x, true)
    }

    #[track_caller]
    fn normalize<S: Shape, F, D, Y: Shape>(
        &self,
        op: &'static str,
        x: &Tensor<S, F, D>,
        centre: bool,
    ) -> Tensor<Y, E, D> {
        let x = x.named(op);
        let at = x.spanned_input::<A>(self.weight.len(0), &self.weight.raw);
        x.gives(x.normalized(&[at], centre, self.eps, [Some(&self.weight.raw), raw_of(&self.bias)]))
    }

    pub(super) fn along(&self, x: &Raw, at: usize, centre: bool) -> shapewise_kernels::Result<Raw> {
        x.normalize(&[at], centre, self.eps, Some(&self.weight.raw), raw_of(&self.bias))
    }
}

impl<A: Axis, E: Float> RmsNorm<A, E> {
    /// Sets what is added to the mean square.
    ///
    /// # Panics
    ///
    /// If that is negative or not finite.
    #[must_use]
    #[track_caller]
    pub fn eps(self, eps: f64) -> Self {
        Self { norm: self.norm.eps(eps), eps_is_set: true }
    }

    /// A layer of another element type, with a parameter of its own.
    #[must_use]
    #[track_caller]
    pub fn cast<F: Float>(&self) -> RmsNorm<A, F> {
        let eps = if self.eps_is_set { self.norm.eps } else { default_eps::<F>() };
        RmsNorm { norm: self.norm.cast().eps(eps), eps_is_set: self.eps_is_set }
    }

    /// The scale.
    pub fn weight(&self) -> Tensor<(A,), E> {
        self.norm.weight()
    }

    /// Normalises along `A`, and passes all other axes through.
    #[track_caller]
    pub fn forward<S: Shape, D: Placement, Y: Shape, At>(
        &self,
        x: &Tensor<S, impl SameElement<E>, D>,
    ) -> Tensor<Y, E, D>
    where
        S: Feeds<A, A, Y, At>,
    {
        self.norm.normalize("RmsNorm", x, false)
    }
}

impl<A: Axis, E, S, F, D: Placement, Y: Shape, I> Layer<Tensor<S, F, D>, Tensor<Y, E, D>, I>
    for LayerNorm<A, E>
where
    S: Shape + Feeds<A, A, Y, I>,
    E: TakesElements<F>,
{
    fn apply(&self, x: &Tensor<S, F, D>, _: Mode<'_>) -> Tensor<Y, E, D> {
        self.forward(E::__same(x))
    }
}

impl<A: Axis, E, S, F, D: Placement, Y: Shape, I> Layer<Tensor<S, F, D>, Tensor<Y, E, D>, I> for RmsNorm<A, E>
where
    S: Shape + Feeds<A, A, Y, I>,
    E: TakesElements<F>,
{
    fn apply(&self, x: &Tensor<S, F, D>, _: Mode<'_>) -> Tensor<Y, E, D> {
        self.forward(E::__same(x))
    }
}
