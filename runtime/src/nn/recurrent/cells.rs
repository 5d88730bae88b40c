//! One step of a gated recurrent unit, or of a long short-term memory.

use super::weights::CellWeights;
use super::{Gates, step};
use crate::autograd::{Outline, Raw};
use crate::named::Named;
use crate::nn::Module;
use crate::nn::arguments::LayerAxis;
use crate::nn::rules::{Feeds, StateFor};
use crate::nn::weight::{Weight, affine};
use crate::shape::axis::AxisInfo;
use crate::tensor::device::SameDevice;
use crate::tensor::element::SameElement;
use crate::{Axis, Device, Element, Float, Placement, Rng, Shape, Tensor};
use shapewise_kernels::{AxisSet, Cell};
use std::fmt;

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
/// [`Gates`] is three times `Hidden`: reset, update and new. If all the inputs are known beforehand, [`Gru`](super::Gru)
/// is faster.
#[derive(Clone, Debug, Module)]
#[module(crate = crate)]
pub struct GruCell<In: Axis, Hidden: Axis, E = f32> {
    #[module(flatten)]
    pub(super) weights: CellWeights<In, Hidden, E>,
}

/// A long short-term memory: from an input along `In` and an [`LstmState`] along `Hidden`, it computes the next state.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { B, In = 3, Hidden = 8 }
/// let (cell, x) = (nn::LstmCell::new(In, Hidden, &mut seeded(0)), ones((B::of(2), In)));
/// let mut state = cell.initial_state(&x);
/// for _ in 0..5 {
///     state = cell.forward(&x, &state);
/// }
/// let output: Tensor![B, Hidden] = state.hidden;
/// let weight: Tensor![nn::Gates, In] = cell.weight_ih();
/// ```
///
/// Its tensors are `weight_ih` `[Gates, In]`, `weight_hh` `[Gates, Hidden]`, `bias_ih` and `bias_hh` `[Gates]`.
/// [`Gates`] is four times `Hidden`: input, forget, cell and output. If all the inputs are known beforehand,
/// [`Lstm`](super::Lstm) is faster.
#[derive(Clone, Debug, Module)]
#[module(crate = crate)]
#[doc(alias = "LSTMCell")]
pub struct LstmCell<In: Axis, Hidden: Axis, E = f32> {
    #[module(flatten)]
    pub(super) weights: CellWeights<In, Hidden, E>,
}

/// What an [`LstmCell`] or an [`Lstm`](super::Lstm) carries from step to step. PyTorch has it as the pair `(h, c)`.
///
/// It is a [`Module`], so it can be saved, or kept in a model as a buffer.
#[must_use]
pub struct LstmState<S, E = f32, D = Device> {
    /// The output of the latest step.
    pub hidden: Tensor<S, E, D>,
    /// The memory, which only the next step reads.
    pub cell: Tensor<S, E, D>,
}

impl<S: Shape, E: Element, D: Placement> LstmState<S, E, D> {
    /// The same state outside any graph, to carry it over from one training step to the next.
    pub fn detach(&self) -> Self {
        Self { hidden: self.hidden.detach(), cell: self.cell.detach() }
    }
}

impl<S, E, D> Clone for LstmState<S, E, D> {
    fn clone(&self) -> Self {
        Self { hidden: self.hidden.clone(), cell: self.cell.clone() }
    }
}

impl<S: Shape, E: Element, D: Placement> fmt::Debug for LstmState<S, E, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LstmState").field("hidden", &self.hidden).field("cell", &self.cell).finish()
    }
}

macro_rules! cells {
    ($($Name:ident)*) => {$(
        impl<In: Axis, Hidden: Axis, E: Float> $Name<In, Hidden, E> {
            /// The cell with no biases.
            #[must_use]
            pub fn without_bias(mut self) -> Self {
                self.weights.drop_biases();
                self
            }

            /// A cell of another element type, with parameters of its own.
            #[must_use]
            #[track_caller]
            pub fn cast<F: Float>(&self) -> $Name<In, Hidden, F> {
                $Name { weights: self.weights.cast() }
            }

            /// The weight of the input. It is the parameter itself, so [`Gradients::of`](crate::Gradients::of) knows it.
            pub fn weight_ih(&self) -> Tensor<(Gates, In), E> {
                self.weights.weight_ih.tensor()
            }

            /// The weight of the state.
            pub fn weight_hh(&self) -> Tensor<(Gates, Hidden), E> {
                self.weights.weight_hh.tensor()
            }

            /// The bias that goes with the input, if there is one.
            #[must_use]
            pub fn bias_ih(&self) -> Option<Tensor<(Gates,), E>> {
                self.weights.bias_ih.as_ref().map(Weight::tensor)
            }

            /// The bias that goes with the state, if there is one.
            #[must_use]
            pub fn bias_hh(&self) -> Option<Tensor<(Gates,), E>> {
                self.weights.bias_hh.as_ref().map(Weight::tensor)
            }
        }
    )*};
}
cells!(GruCell LstmCell);

impl<In: Axis, Hidden: Axis, E: Float> CellWeights<In, Hidden, E> {
    #[track_caller]
    fn zeros(&self, x: Named<'_>) -> Raw {
        let mut dims = x.raw.shape();
        dims[x.sizes().at(In::INFO)] = self.weight_hh.len(1);
        x.check(Outline { dims, ..x.raw.outline() }.full(0.0))
    }

    /// What the gates get from the input and from the state, in the order of the state's axes, and where they lie among
    /// those. `mapped` is the input's axes, with `Hidden` in place of `In`.
    #[track_caller]
    fn terms(&self, x: Named<'_>, state: Named<'_>, mapped: &'static [AxisInfo]) -> (Raw, Raw, usize) {
        let [(ih, ih_bias), (hh, hh_bias)] = self.maps();
        let (from, at) = (x.input::<In>(ih.dims()[1], ih), state.input::<Hidden>(hh.dims()[1], hh));
        x.meet(state, AxisSet::one(from));
        let read = x.check(affine(x.raw, from, ih, ih_bias));
        let read = Named { raw: &read, axes: mapped, ..x }.arranged(state.axes);
        (read, x.check(affine(state.raw, at, hh, hh_bias)), at)
    }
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
        Self { weights: CellWeights::new(Cell::Gru, input.__size(), hidden.__size(), rng) }
    }
}

impl<In: Axis, Hidden: Axis, E: Float> GruCell<In, Hidden, E> {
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
        x.gives(self.weights.zeros(x))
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
        let (read, kept, at) = self.weights.terms(x, state, Y::AXES);
        state.computes(step::gru(&read, &kept, state.raw, at))
    }
}

impl<In: Axis, Hidden: Axis> LstmCell<In, Hidden> {
    /// A cell whose parameters are uniform within `1 / sqrt(Hidden)` of zero.
    #[must_use]
    #[track_caller]
    pub fn new<InAt, OutAt>(
        input: impl LayerAxis<In, InAt>,
        hidden: impl LayerAxis<Hidden, OutAt, InAt>,
        rng: &mut Rng,
    ) -> Self {
        Self { weights: CellWeights::new(Cell::Lstm, input.__size(), hidden.__size(), rng) }
    }
}

impl<In: Axis, Hidden: Axis, E: Float> LstmCell<In, Hidden, E> {
    /// A state of zeros that suits the input `x`.
    #[track_caller]
    pub fn initial_state<S: Shape, D: Placement, Y: Shape, At>(
        &self,
        x: &Tensor<S, impl SameElement<E>, D>,
    ) -> LstmState<Y, E, D>
    where
        S: Feeds<In, Hidden, Y, At>,
    {
        let x = x.named("initial_state");
        LstmState { hidden: x.gives(self.weights.zeros(x)), cell: x.gives(self.weights.zeros(x)) }
    }

    /// The next state. All other axes pass through, and `x` and `state` must share them.
    #[track_caller]
    pub fn forward<S: Shape, F, D: Placement, R: Shape, Y: Shape, Next: Shape, At, StateAt>(
        &self,
        x: &Tensor<S, impl SameElement<E, F>, D>,
        state: &LstmState<R, impl SameElement<F>, impl SameDevice<D>>,
    ) -> LstmState<Next, E, D>
    where
        S: Feeds<In, Hidden, Y, At>,
        R: StateFor<Y, Next, At, StateAt>,
    {
        let x = x.named("LstmCell");
        let (hidden, cell) = (state.hidden.named(x.op), state.cell.named(x.op));
        hidden.meet(cell, AxisSet::EMPTY);
        let (read, kept, at) = self.weights.terms(x, hidden, Y::AXES);
        let [output, memory] = x.check(step::lstm(&read, &kept, cell.raw, at));
        LstmState { cell: cell.gives(memory), hidden: hidden.gives(output) }
    }
}
