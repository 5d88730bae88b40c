//! A long short-term memory over whole sequences.

use super::LstmState;
use super::rules::{BothWays, LengthsFor, OneWay, Unrolls, Ways};
use super::weights::StackWeights;
use crate::named::Named;
use crate::nn::arguments::LayerAxis;
use crate::nn::rules::TakesElements;
use crate::nn::{Dropout, Layer, Mode, Module};
use crate::shape::rules::{NamesAxisToMix, SameAxes};
use crate::tensor::device::SameDevice;
use crate::tensor::element::SameElement;
use crate::{Axis, Float, Integer, Placement, Rng, Shape, Tensor};
use std::marker::PhantomData;

/// A long short-term memory that runs along `T`, and maps the axis `In` to `Hidden`. All other axes pass through.
///
/// A forward pass returns the last layer's output at each step, and the final [`LstmState`] of every layer. That has the
/// axis [`Layers`](super::Layers), then the axes that pass through, and then `Hidden`.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { B, T, In = 3, Hidden = 8 }
/// let (lstm, x) = (nn::Lstm::new(In, Hidden, T, &mut seeded(0)), ones((B::of(2), T::of(5), In)));
/// let (y, state) = lstm.forward(&x, Mode::eval());
/// let (y, last): (Tensor![B, T, Hidden], Tensor![nn::Layers, B, Hidden]) = (y, state.hidden);
/// assert_close!(y.select(T, 4), last.select(nn::Layers, 0));
/// ```
///
/// In a bidirectional layer, both also have the axis [`Direction`](super::Direction). Merge it with `Hidden` for
/// PyTorch's concatenation, or sum over it.
///
/// ```
/// # use shapewise::prelude::*;
/// use nn::{Direction, Layers};
/// axes! { B, T, In = 3, Hidden = 8, Both = Direction * Hidden }
/// let rng = &mut seeded(0);
/// let lstm: nn::Lstm<In, Hidden, T, nn::BothWays> = nn::Lstm::bidirectional(In, Hidden, T, 2, rng).dropout(0.1);
/// let (x, lengths) = (ones((B::of(2), T::of(5), In)), tensor!([B; i64] = [3, 5]));
/// let (y, state) = lstm.forward_padded(&x, &lengths, Mode::train(rng));
/// let words: Tensor![B, T, Both] = tensor!(y.merge([Direction, Hidden], Both));
/// let sentences: Tensor![B, Hidden] = state.hidden.select(Layers, 1).sum(Direction);
/// ```
///
/// Its tensors are those of an [`LstmCell`](super::LstmCell) for each layer and direction, under PyTorch's names: `weight_ih_l0`,
/// `bias_hh_l1_reverse` and so on. Half precision is computed in `f32` through all steps and layers, and rounded once.
/// As a step of a [`Sequential`](crate::nn::Sequential), it gives only its outputs.
#[derive(Clone, Debug, Module)]
#[module(crate = crate)]
#[doc(alias = "LSTM")]
pub struct Lstm<In: Axis, Hidden: Axis, T: Axis, W = OneWay, E = f32> {
    #[module(flatten)]
    pub(super) weights: StackWeights<In, Hidden, E>,
    pub(super) dropout: Dropout,
    pub(super) axes: PhantomData<(T, W)>,
}

impl<In: Axis, Hidden: Axis, T: Axis> Lstm<In, Hidden, T> {
    /// One layer, whose parameters are uniform within `1 / sqrt(Hidden)` of zero.
    #[must_use]
    #[track_caller]
    pub fn new<InAt, OutAt>(
        input: impl LayerAxis<In, InAt>,
        hidden: impl LayerAxis<Hidden, OutAt, InAt>,
        along: impl NamesAxisToMix<T>,
        rng: &mut Rng,
    ) -> Self {
        let _ = along;
        Self::made([input.__size(), hidden.__size()], [1, 1], rng)
    }

    /// Several layers, of which each reads the outputs of the one below.
    ///
    /// # Panics
    ///
    /// If `layers` is 0.
    #[must_use]
    #[track_caller]
    #[doc(alias = "num_layers")]
    pub fn stacked<InAt, OutAt>(
        input: impl LayerAxis<In, InAt>,
        hidden: impl LayerAxis<Hidden, OutAt, InAt>,
        along: impl NamesAxisToMix<T>,
        layers: usize,
        rng: &mut Rng,
    ) -> Self {
        let _ = along;
        Self::made([input.__size(), hidden.__size()], [layers, 1], rng)
    }
}

impl<In: Axis, Hidden: Axis, T: Axis> Lstm<In, Hidden, T, BothWays> {
    /// As [`stacked`](Self::stacked), where each layer has a cell for each direction, and the next reads both.
    ///
    /// # Panics
    ///
    /// If `layers` is 0.
    #[must_use]
    #[track_caller]
    pub fn bidirectional<InAt, OutAt>(
        input: impl LayerAxis<In, InAt>,
        hidden: impl LayerAxis<Hidden, OutAt, InAt>,
        along: impl NamesAxisToMix<T>,
        layers: usize,
        rng: &mut Rng,
    ) -> Self {
        let _ = along;
        Self::made([input.__size(), hidden.__size()], [layers, 2], rng)
    }
}

impl<In: Axis, Hidden: Axis, T: Axis, W: Ways, E: Float> Lstm<In, Hidden, T, W, E> {
    /// A state of zeros that suits the sequences `x`.
    #[track_caller]
    pub fn initial_state<S: Shape, D: Placement, Y, Z: Shape, At>(
        &self,
        x: &Tensor<S, impl SameElement<E>, D>,
    ) -> LstmState<Z, E, D>
    where
        W: Unrolls<S, T, In, Hidden, Y, Z, At>,
    {
        let x = x.named("initial_state");
        let stack = self.stack(x);
        LstmState { hidden: x.gives(stack.zeros()), cell: x.gives(stack.zeros()) }
    }

    /// The output of each step, and the final state. It starts from a state of zeros.
    #[track_caller]
    pub fn forward<S: Shape, D: Placement, Y: Shape, Z: Shape, At>(
        &self,
        x: &Tensor<S, impl SameElement<E>, D>,
        mode: Mode<'_>,
    ) -> (Tensor<Y, E, D>, LstmState<Z, E, D>)
    where
        W: Unrolls<S, T, In, Hidden, Y, Z, At>,
    {
        self.run(x.named("Lstm"), None, &[], mode)
    }

    /// [`forward`](Self::forward) from a given state, whose axes may be in any order.
    #[track_caller]
    pub fn forward_from<S: Shape, F, D: Placement, R: Shape, Y: Shape, Z: Shape, At, StateAt>(
        &self,
        x: &Tensor<S, impl SameElement<E, F>, D>,
        state: &LstmState<R, impl SameElement<F>, impl SameDevice<D>>,
        mode: Mode<'_>,
    ) -> (Tensor<Y, E, D>, LstmState<Z, E, D>)
    where
        W: Unrolls<S, T, In, Hidden, Y, Z, At>,
        R: SameAxes<Z, At, StateAt>,
    {
        let x = x.named("Lstm");
        self.run(x, None, &[state.hidden.named(x.op), state.cell.named(x.op)], mode)
    }

    /// [`forward`](Self::forward) on sequences that are padded at their ends. `lengths` has some or all of the
    /// axes that pass through, and need not be sorted.
    ///
    /// The outputs are 0 in the padding. The final state is that at each sequence's end, which is also where the
    /// backward direction starts. What the padding holds, even NaN, reaches no result and no gradient.
    ///
    /// # Panics
    ///
    /// If a length is negative, or greater than the size of `T`. A GPU reports this at the
    /// [next read](crate::Placement::synchronize).
    #[track_caller]
    #[doc(alias = "pack_padded_sequence")]
    pub fn forward_padded<S: Shape, D: Placement, L: Shape, Y: Shape, Z: Shape, At, LengthsAt>(
        &self,
        x: &Tensor<S, impl SameElement<E>, D>,
        lengths: &Tensor<L, impl Integer, impl SameDevice<D>>,
        mode: Mode<'_>,
    ) -> (Tensor<Y, E, D>, LstmState<Z, E, D>)
    where
        W: Unrolls<S, T, In, Hidden, Y, Z, At>,
        L: LengthsFor<At, LengthsAt>,
    {
        let x = x.named("Lstm");
        self.run(x, Some(lengths.named(x.op)), &[], mode)
    }

    /// [`forward_padded`](Self::forward_padded) from a given state. A sequence of length 0 keeps its own.
    ///
    /// # Panics
    ///
    /// As [`forward_padded`](Self::forward_padded).
    #[track_caller]
    pub fn forward_padded_from<
        S: Shape,
        F,
        D: Placement,
        L: Shape,
        R: Shape,
        Y: Shape,
        Z: Shape,
        At,
        LengthsAt,
        StateAt,
    >(
        &self,
        x: &Tensor<S, impl SameElement<E, F>, D>,
        lengths: &Tensor<L, impl Integer, impl SameDevice<D>>,
        state: &LstmState<R, impl SameElement<F>, impl SameDevice<D>>,
        mode: Mode<'_>,
    ) -> (Tensor<Y, E, D>, LstmState<Z, E, D>)
    where
        W: Unrolls<S, T, In, Hidden, Y, Z, At>,
        L: LengthsFor<At, LengthsAt>,
        R: SameAxes<Z, At, StateAt>,
    {
        let x = x.named("Lstm");
        self.run(x, Some(lengths.named(x.op)), &[state.hidden.named(x.op), state.cell.named(x.op)], mode)
    }

    #[track_caller]
    fn run<Y: Shape, Z: Shape, D>(
        &self,
        x: Named<'_>,
        lengths: Option<Named<'_>>,
        start: &[Named<'_>],
        mode: Mode<'_>,
    ) -> (Tensor<Y, E, D>, LstmState<Z, E, D>) {
        let (outputs, [hidden, cell]) = self.stack(x).run(lengths, start, Z::AXES, mode);
        (x.gives(outputs), LstmState { hidden: x.gives(hidden), cell: x.gives(cell) })
    }
}

impl<In: Axis, Hidden: Axis, T: Axis, W: Ways, E, S: Shape, F, D: Placement, Y: Shape, Z: Shape, I>
    Layer<Tensor<S, F, D>, Tensor<Y, E, D>, (Z, I)> for Lstm<In, Hidden, T, W, E>
where
    W: Unrolls<S, T, In, Hidden, Y, Z, I>,
    E: TakesElements<F>,
{
    fn apply(&self, x: &Tensor<S, F, D>, mode: Mode<'_>) -> Tensor<Y, E, D> {
        self.forward(E::__same(x), mode).0
    }
}
