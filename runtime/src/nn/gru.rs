//! One step of a gated recurrent unit.

use super::Module;
use super::arguments::LayerAxis;
use super::rules::{Feeds, StateFor};
use super::weight::{Weight, affine};
use crate::autograd::Raw;
use crate::named::{Named, check};
use crate::tensor::device::SameDevice;
use crate::tensor::element::SameElement;
use crate::{Axis, Float, Placement, Rng, Shape, Tensor};
use shapewise_kernels::{self as kernels, Array, AxisSet, Dims, Scalar, Unary};

crate::axes! { Gates }

/// A gated recurrent unit: from an input along `In` and a state along `Hidden`, it computes the next state.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { B, T, In = 3, Hidden = 8 }
/// let cell = nn::GruCell::new(In, Hidden, &mut seeded(0));
/// let steps = ones((B::of(2), T::of(5), In)).unstack(T);
/// let last: Tensor![B, Hidden] = steps.iter().fold(cell.initial_state(&steps[0]), |state, x| cell.forward(x, &state));
/// ```
///
/// Its tensors are `weight_ih` `[Gates, In]`, `weight_hh` `[Gates, Hidden]`, `bias_ih` and `bias_hh` `[Gates]`.
/// `Gates` is three times `Hidden`: reset, update and new.
#[derive(Clone, Debug, Module)]
#[module(crate = crate)]
pub struct GruCell<In: Axis, Hidden: Axis, E = f32> {
    weight_ih: Weight<(Gates, In), E>,
    weight_hh: Weight<(Gates, Hidden), E>,
    bias_ih: Weight<(Gates,), E>,
    bias_hh: Weight<(Gates,), E>,
}

impl<In: Axis, Hidden: Axis> GruCell<In, Hidden> {
    /// A cell whose parameters are uniform within `1 / sqrt(Hidden)` of zero.
    #[must_use]
    #[track_caller]
    pub fn new<InAt, OutAt>(
        input: impl LayerAxis<In, InAt>,
        hidden: impl LayerAxis<Hidden, OutAt, InAt>,
        rng: &mut Rng,
    ) -> Self {
        let (input, hidden) = (input.__size(), hidden.__size());
        let (gates, fan_in) = (hidden.saturating_mul(3), hidden as f64);
        Self {
            weight_ih: Weight::uniform(&[gates, input], fan_in, rng),
            weight_hh: Weight::uniform(&[gates, hidden], fan_in, rng),
            bias_ih: Weight::uniform(&[gates], fan_in, rng),
            bias_hh: Weight::uniform(&[gates], fan_in, rng),
        }
    }
}

impl<In: Axis, Hidden: Axis, E: Float> GruCell<In, Hidden, E> {
    /// A cell of another element type, with parameters of its own.
    #[must_use]
    #[track_caller]
    pub fn cast<F: Float>(&self) -> GruCell<In, Hidden, F> {
        GruCell {
            weight_ih: self.weight_ih.cast(),
            weight_hh: self.weight_hh.cast(),
            bias_ih: self.bias_ih.cast(),
            bias_hh: self.bias_hh.cast(),
        }
    }

    /// A state of zeros that suits the input `x`.
    #[track_caller]
    pub fn initial_state<S: Shape, D: Placement, Y: Shape, At>(
        &self,
        x: &Tensor<S, impl SameElement<E>, D>,
    ) -> Tensor<Y, E, D>
    where
        S: Feeds<In, Hidden, Y, At>,
    {
        let x = x.named("initial_state");
        let mut dims = Dims::from(x.raw.dims());
        dims[x.sizes().at(In::INFO)] = self.weight_hh.len(1);
        x.gives(check(x.op, x.sizes(), Array::full(&dims, Scalar::Int(0), E::DTYPE, x.raw.place())).into())
    }

    /// The next state. All other axes pass through, and `x` and `state` must share them.
    #[track_caller]
    pub fn forward<S: Shape, F, D: Placement, R: Shape, Y: Shape, Next: Shape, At, StateAt>(
        &self,
        x: &Tensor<S, impl SameElement<E, F>, D>,
        state: &Tensor<R, impl SameElement<F>, impl SameDevice<D>>,
    ) -> Tensor<Next, E, D>
    where
        S: Feeds<In, Hidden, Y, At>,
        R: StateFor<Y, Next, At, StateAt>,
    {
        let (x, state) = (x.named("GruCell"), state.named("GruCell"));
        let from = x.input::<In>(self.weight_ih.len(1), &self.weight_ih.raw);
        let at = state.input::<Hidden>(self.weight_hh.len(1), &self.weight_hh.raw);
        x.meet(state, AxisSet::one(from));
        let read = x.check(affine(x.raw, from, &self.weight_ih.raw, Some(&self.bias_ih.raw)));
        let read = Named { raw: &read, axes: Y::AXES, ..x }.arranged(R::AXES);
        let kept = x.check(affine(state.raw, at, &self.weight_hh.raw, Some(&self.bias_hh.raw)));
        state.computes(gate(&read, &kept, state.raw, at))
    }
}

/// Mixes the old state with a candidate. `read` and `kept` hold three parts along `at`.
fn gate(read: &Raw, kept: &Raw, state: &Raw, at: usize) -> kernels::Result<Raw> {
    let len = state.dims()[at];
    let part = |of: &Raw, part: usize| of.slice(at, part * len, len, 1).wide();
    let [reset, update] = [0, 1].map(|gate| (part(read, gate) + part(kept, gate)).unary(Unary::Sigmoid));
    let new = (part(read, 2) + reset * part(kept, 2)).unary(Unary::Tanh);
    (new.clone() + update * (state.wide() - new)).cast(state.dtype()).eval()
}
