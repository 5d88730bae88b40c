//! The affine layer.

use super::arguments::LayerAxis;
use super::matrix::LayerMatrix;
use super::rules::{Feeds, TakesElements};
use super::weight::{Weight, cast_optional, raw_of, shifted};
use super::{Layer, Mode, Module};
use crate::autograd::Raw;
use crate::named::{Named, Sizes};
use crate::ops::packed::op::Matrix;
use crate::shape::axis::AxisInfo;
use crate::tensor::element::SameElement;
use crate::{Axis, Float, Packed, Packing, Placement, Rng, Shape, Tensor, Twin};

/// An affine map from the axis `In` to the axis `Out`, which takes its place. The two may be the same.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { B, T, Feature = 4, Hidden }
/// let rng = &mut seeded(0);
/// let first = nn::Linear::new(Feature, Hidden::of(8), rng);
/// let square = nn::Linear::new(Hidden::of(8), Hidden::of(8), rng);
/// let many: Tensor![B, T, Hidden] = first.forward(&ones((B::of(2), T::of(5), Feature)));
/// let one: Tensor![Hidden] = square.forward(&first.forward(&ones(Feature)));
/// ```
///
/// Its tensors are `weight` `[Out, In]` and `bias` `[Out]`. The weight may be [packed](Module::pack), and is then not
/// trained.
#[derive(Clone, Debug, Module)]
#[module(crate = crate)]
pub struct Linear<In: Axis, Out: Axis, E = f32> {
    pub(super) weight: LayerMatrix<(Out, In), E>,
    pub(super) bias: Option<Weight<(Out,), E>>,
}

impl<In: Axis, Out: Axis> Linear<In, Out> {
    /// A layer whose weight and bias are uniform within `1 / sqrt(In)` of zero.
    #[must_use]
    #[track_caller]
    pub fn new<InAt, OutAt>(
        input: impl LayerAxis<In, InAt>,
        output: impl LayerAxis<Out, OutAt, InAt>,
        rng: &mut Rng,
    ) -> Self {
        Self::of_sizes(input.__size(), output.__size(), rng)
    }

    /// A layer with packed weights, which it shares, and perhaps a bias as its parameter.
    ///
    /// # Panics
    ///
    /// If the two differ in device, or in size along `Out`, or the bias was computed from a marked tensor.
    #[must_use]
    #[track_caller]
    pub fn from_packed(weight: &Packed<Out, In>, bias: Option<&Tensor<(Out,)>>) -> Self {
        Self::adopt_packed(weight.matrix(), bias)
    }

    /// [`from_packed`](Self::from_packed) for a layer that is, or may be, square: the twin is the input.
    ///
    /// # Panics
    ///
    /// As [`from_packed`](Self::from_packed).
    #[must_use]
    #[track_caller]
    pub fn from_twin_packed(weight: &Packed<Out, Twin<In>>, bias: Option<&Tensor<(Out,)>>) -> Self {
        Self::adopt_packed(weight.matrix(), bias)
    }

    #[track_caller]
    fn adopt_packed(weight: &Matrix, bias: Option<&Tensor<(Out,)>>) -> Self {
        const OP: &str = "from_packed";
        let mut layer = Self { weight: weight.clone().into(), bias: None };
        if let Some(bias) = bias {
            let (named, rows) = (bias.named(OP), Sizes { axes: <(Out,)>::AXES, dims: &weight.sizes[..1] });
            crate::named::check_places(OP, weight.raw.place(), named.raw.place());
            if let Some(clash) = rows.clash(named.sizes(), Default::default()) {
                named.fail(clash);
            }
            layer.bias = Some(Weight::adopt(OP, bias));
        }
        layer
    }

    #[track_caller]
    pub(super) fn of_sizes(input: usize, output: usize, rng: &mut Rng) -> Self {
        let weight = Weight::uniform(&[output, input], input as f64, rng).into();
        Self { weight, bias: Some(Weight::uniform(&[output], input as f64, rng)) }
    }
}

impl<In: Axis, Out: Axis, E: Float> Linear<In, Out, E> {
    /// A layer with these tensors as its parameters. One that is a parameter already is tied.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Vocab = 10, D = 4 }
    /// let embedding = nn::Embedding::new(Vocab, D, &mut seeded(0));
    /// let head = nn::Linear::from_weights(&embedding.weight(), None);
    /// assert_eq!((embedding, head).parameter_count(), 40);
    /// ```
    ///
    /// # Panics
    ///
    /// If the two differ in device, or in size along `Out`. Also if one was computed from a marked tensor, even as
    /// a view: that cannot be tied, so `detach` it.
    #[must_use]
    #[track_caller]
    pub fn from_weights(weight: &Tensor<(Out, In), E>, bias: Option<&Tensor<(Out,), E>>) -> Self {
        Self::adopt(weight, bias)
    }

    /// [`from_weights`](Self::from_weights) for a layer that is, or may be, square: the twin is the input.
    ///
    /// # Panics
    ///
    /// As [`from_weights`](Self::from_weights).
    #[must_use]
    #[track_caller]
    pub fn from_twin_weights(weight: &Tensor<(Out, Twin<In>), E>, bias: Option<&Tensor<(Out,), E>>) -> Self {
        Self::adopt(weight, bias)
    }

    #[track_caller]
    fn adopt<S: Shape>(weight: &Tensor<S, E>, bias: Option<&Tensor<(Out,), E>>) -> Self {
        const OP: &str = "from_weights";
        let mut layer = Self { weight: Weight::adopt(OP, weight).into(), bias: None };
        if let Some(bias) = bias {
            weight.named(OP).meet(bias.named(OP), Default::default());
            layer.bias = Some(Weight::adopt(OP, bias));
        }
        layer
    }

    /// The layer with no bias.
    #[must_use]
    pub fn without_bias(self) -> Self {
        Self { bias: None, ..self }
    }

    /// A layer of another element type, with parameters of its own. A packed weight stays as it is.
    #[must_use]
    #[track_caller]
    pub fn cast<F: Float>(&self) -> Linear<In, Out, F> {
        Linear { weight: self.weight.cast(), bias: cast_optional(&self.bias) }
    }

    /// The weight. It is the parameter itself, so [`Gradients::of`](crate::Gradients::of) knows it. If it is packed,
    /// this is a copy of its values.
    ///
    /// A tensor cannot have one axis twice, so for a square layer this stops the build: see
    /// [`twin_weight`](Self::twin_weight).
    pub fn weight(&self) -> Tensor<(Out, In), E> {
        self.weight.tensor()
    }

    /// The format of the weight, if it is packed.
    #[must_use]
    pub fn packing(&self) -> Option<Packing> {
        self.weight.matrix.packing()
    }

    /// The weight, if it is packed. As with [`weight`](Self::weight), the layer cannot be square.
    #[must_use]
    pub fn packed_weight(&self) -> Option<Packed<Out, In>> {
        self.weight.packed()
    }

    /// The weight of a layer that is, or may be, square: the twin is the input.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { D = 2 }
    /// let layer = nn::Linear::from_twin_weights(&arange((D, Twin::<D>)), None);
    /// assert_eq!(layer.forward(&ones(D)).to_vec(), [1.0, 5.0]);
    /// let weight: Tensor![D, Twin<D>] = layer.twin_weight();
    /// ```
    pub fn twin_weight(&self) -> Tensor<(Out, Twin<In>), E> {
        self.weight.tensor()
    }

    /// The bias, if there is one.
    #[must_use]
    pub fn bias(&self) -> Option<Tensor<(Out,), E>> {
        self.bias.as_ref().map(Weight::tensor)
    }

    /// Maps `In` to `Out`, and passes all other axes through.
    #[track_caller]
    pub fn forward<S: Shape, D: Placement, Y: Shape, At>(
        &self,
        x: &Tensor<S, impl SameElement<E>, D>,
    ) -> Tensor<Y, E, D>
    where
        S: Feeds<In, Out, Y, At>,
    {
        let x = x.named("Linear");
        let at = x.spanned_input::<In>(self.weight.matrix.sizes[1], &self.weight.matrix.raw);
        x.gives_across(self.along(x, x.raw, at))
    }

    /// Maps the axis at `at` of a value whose other axes are those of `like`.
    #[inline]
    #[track_caller]
    pub(super) fn along(&self, like: Named<'_>, x: &Raw, at: usize) -> Raw {
        let (matrix, bias) = (&self.weight.matrix, raw_of(&self.bias));
        if const { AxisInfo::groups(<(Out, In)>::AXES).is_empty() } {
            return like.check(matrix.affine(x, at, bias));
        }
        like.sizes().require_separate_groups(like.op, <(Out, In)>::AXES);
        x.settle(like.sizes().groups() | In::INFO.group.active());
        let terms = like.check(matrix.affine(x, at, None));
        like.check(shifted(like.summed(terms, In::INFO.group, <(Out,)>::AXES), at, bias))
    }
}

impl<In: Axis, Out: Axis, E, S, F, D: Placement, Y: Shape, I> Layer<Tensor<S, F, D>, Tensor<Y, E, D>, I>
    for Linear<In, Out, E>
where
    S: Shape + Feeds<In, Out, Y, I>,
    E: TakesElements<F>,
{
    fn apply(&self, x: &Tensor<S, F, D>, _: Mode<'_>) -> Tensor<Y, E, D> {
        self.forward(E::__same(x))
    }
}
