//! A gated recurrent unit over whole sequences.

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

/// A gated recurrent unit that runs along `T`, and maps the axis `In` to `Hidden`. All other axes pass through.
///
/// It is made and called as an [`Lstm`](super::Lstm) is, but its state is one tensor.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { T, In = 3, Hidden = 8 }
/// let (gru, x) = (nn::Gru::stacked(In, Hidden, T, 2, &mut seeded(0)), arange((T::of(6), In)));
/// let (whole, state): (Tensor![T, Hidden], Tensor![nn::Layers, Hidden]) = gru.forward(&x, Mode::eval());
///
/// // A stream comes in pieces, and each starts from the state that the last one left.
/// let (_, halfway) = gru.forward(&x.slice(T, ..4), Mode::eval());
/// let (rest, _) = gru.forward_from(&x.slice(T, 4..), &halfway, Mode::eval());
/// assert_close!(rest, whole.slice(T, 4..));
/// ```
///
/// Its tensors are those of a [`GruCell`](super::GruCell) for each layer and direction, under PyTorch's names: `weight_ih_l0`,
/// `bias_hh_l1_reverse` and so on.
#[derive(Clone, Debug, Module)]
#[module(crate = crate)]
#[doc(alias = "GRU")]
pub struct Gru<In: Axis, Hidden: Axis, T: Axis, W = OneWay, E = f32> {
    #[module(flatten)]
    pub(super) weights: StackWeights<In, Hidden, E>,
    pub(super) dropout: Dropout,
    pub(super) axes: PhantomData<(T, W)>,
}

impl<In: Axis, Hidden: Axis, T: Axis> Gru<In, Hidden, T> {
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

impl<In: Axis, Hidden: Axis, T: Axis> Gru<In, Hidden, T, BothWays> {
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

impl<In: Axis, Hidden: Axis, T: Axis, W: Ways, E: Float> Gru<In, Hidden, T, W, E> {
    /// A state of zeros that suits the sequences `x`.
    #[track_caller]
    pub fn initial_state<S: Shape, D: Placement, Y, Z: Shape, At>(
        &self,
        x: &Tensor<S, impl SameElement<E>, D>,
    ) -> Tensor<Z, E, D>
    where
        W: Unrolls<S, T, In, Hidden, Y, Z, At>,
    {
        let x = x.named("initial_state");
        x.gives(self.stack(x).zeros())
    }

    /// The output of each step, and the final state. It starts from a state of zeros.
    #[track_caller]
    pub fn forward<S: Shape, D: Placement, Y: Shape, Z: Shape, At>(
        &self,
        x: &Tensor<S, impl SameElement<E>, D>,
        mode: Mode<'_>,
    ) -> (Tensor<Y, E, D>, Tensor<Z, E, D>)
    where
        W: Unrolls<S, T, In, Hidden, Y, Z, At>,
    {
        self.run(x.named("Gru"), None, &[], mode)
    }

    /// [`forward`](Self::forward) from a given state, whose axes may be in any order.
    #[track_caller]
    pub fn forward_from<S: Shape, F, D: Placement, R: Shape, Y: Shape, Z: Shape, At, StateAt>(
        &self,
        x: &Tensor<S, impl SameElement<E, F>, D>,
        state: &Tensor<R, impl SameElement<F>, impl SameDevice<D>>,
        mode: Mode<'_>,
    ) -> (Tensor<Y, E, D>, Tensor<Z, E, D>)
    where
        W: Unrolls<S, T, In, Hidden, Y, Z, At>,
        R: SameAxes<Z, At, StateAt>,
    {
        let x = x.named("Gru");
        self.run(x, None, &[state.named(x.op)], mode)
    }

    /// [`forward`](Self::forward) on sequences that are padded at their ends, as
    /// [`Lstm::forward_padded`](super::Lstm::forward_padded) describes.
    ///
    /// # Panics
    ///
    /// If a length is negative, or greater than the size of `T`.
    #[track_caller]
    #[doc(alias = "pack_padded_sequence")]
    pub fn forward_padded<S: Shape, D: Placement, L: Shape, Y: Shape, Z: Shape, At, LengthsAt>(
        &self,
        x: &Tensor<S, impl SameElement<E>, D>,
        lengths: &Tensor<L, impl Integer, impl SameDevice<D>>,
        mode: Mode<'_>,
    ) -> (Tensor<Y, E, D>, Tensor<Z, E, D>)
    where
        W: Unrolls<S, T, In, Hidden, Y, Z, At>,
        L: LengthsFor<At, LengthsAt>,
    {
        let x = x.named("Gru");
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
        state: &Tensor<R, impl SameElement<F>, impl SameDevice<D>>,
        mode: Mode<'_>,
    ) -> (Tensor<Y, E, D>, Tensor<Z, E, D>)
    where
        W: Unrolls<S, T, In, Hidden, Y, Z, At>,
        L: LengthsFor<At, LengthsAt>,
        R: SameAxes<Z, At, StateAt>,
    {
        let x = x.named("Gru");
        self.run(x, Some(lengths.named(x.op)), &[state.named(x.op)], mode)
    }

    #[track_caller]
    fn run<Y: Shape, Z: Shape, D>(
        &self,
        x: Named<'_>,
        lengths: Option<Named<'_>>,
        start: &[Named<'_>],
        mode: Mode<'_>,
    ) -> (Tensor<Y, E, D>, Tensor<Z, E, D>) {
        let (outputs, [state]) = self.stack(x).run(lengths, start, Z::AXES, mode);
        (x.gives(outputs), x.gives(state))
    }
}

impl<In: Axis, Hidden: Axis, T: Axis, W: Ways, E, S: Shape, F, D: Placement, Y: Shape, Z: Shape, I>
    Layer<Tensor<S, F, D>, Tensor<Y, E, D>, (Z, I)> for Gru<In, Hidden, T, W, E>
where
    W: Unrolls<S, T, In, Hidden, Y, Z, I>,
    E: TakesElements<F>,
{
    fn apply(&self, x: &Tensor<S, F, D>, mode: Mode<'_>) -> Tensor<Y, E, D> {
        self.forward(E::__same(x), mode).0
    }
}
