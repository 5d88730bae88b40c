//! Reductions that take more than one pass, and the normalisations built on them.

pub(crate) mod across;
mod groups;
mod normalize;
mod spread;

use crate::autograd::Raw;
use crate::named::Named;
use crate::shape::axis::Axes;
use crate::shape::rules::{Drops, HasShape, MayMix, SameAxes, TakesAxes, sealed};
use crate::shape::{After, Uncons};
use crate::tensor::device::SameDevice;
use crate::tensor::element::{Float, SameElement};
use crate::tensor::rules::{MixesAxes, ReducesAxes};
use crate::{AxisNames, Placement, Shape, Tensor};
use shapewise_kernels::AxisSet;

impl<S: Shape, E: Float, D: Placement> Tensor<S, E, D> {
    /// The variance over one axis or several: the summed squared deviations, divided by their count less `correction`.
    ///
    /// The correction is 0 for a population, as in NumPy, and 1 for a sample, as in PyTorch. With too few elements the
    /// result is NaN or infinite.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, F = 2 }
    /// let x = tensor!([B, F] = [[1.0, 3.0], [0.0, 6.0]]);
    /// let spread: Tensor![B] = x.var(F, 0);
    /// assert_eq!((spread.to_vec(), x.var(F, 1).to_vec()), (vec![1.0, 9.0], vec![2.0, 18.0]));
    /// ```
    #[track_caller]
    pub fn var<L, Out: Shape, At>(&self, over: L, correction: usize) -> Tensor<Out, E, D>
    where
        Self: ReducesAxes<L, Out, At>,
    {
        let x = self.named("var");
        x.gives_across(x.variance(x.spanned_set(Axes::spanning(over)), correction, false))
    }

    /// The standard deviation: the root of [`var`](Self::var). Where it is 0, so is its gradient.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, F = 2 }
    /// let spread: Tensor![B] = tensor!([B, F] = [[1.0, 3.0], [0.0, 6.0]]).std(F, 0);
    /// assert_eq!(spread.to_vec(), [1.0, 3.0]);
    /// ```
    #[track_caller]
    pub fn std<L, Out: Shape, At>(&self, over: L, correction: usize) -> Tensor<Out, E, D>
    where
        Self: ReducesAxes<L, Out, At>,
    {
        let x = self.named("std");
        x.gives_across(x.variance(x.spanned_set(Axes::spanning(over)), correction, true))
    }

    /// The Euclidean length over one axis or several. Where it is 0, so is its gradient.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, F = 2 }
    /// let length: Tensor![B] = tensor!([B, F] = [[3.0, -4.0]]).norm(F);
    /// assert_eq!(length.to_vec(), [5.0]);
    /// ```
    #[track_caller]
    pub fn norm<L, Out: Shape, At>(&self, over: L) -> Tensor<Out, E, D>
    where
        Self: ReducesAxes<L, Out, At>,
    {
        let x = self.named("norm");
        x.gives_across(x.norm(x.spanned_set(Axes::spanning(over))))
    }

    /// `(x - mean) / sqrt(variance + eps)` over one axis or several: [`layer_norm`](Self::layer_norm) with no weights.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, F = 2 }
    /// let y: Tensor![B, F] = tensor!([B, F] = [[1.0, 5.0]]).standardize(F, 0.0);
    /// assert_close!(y, tensor!([B, F] = [[-1.0, 1.0]]));
    /// ```
    ///
    /// # Panics
    ///
    /// If `eps` is negative or NaN.
    #[track_caller]
    pub fn standardize<L, At>(&self, over: L, eps: f64) -> Self
    where
        Self: MixesAxes<L, At>,
    {
        let x = self.named("standardize");
        x.gives(x.normalize(Axes::spanning(over), true, eps, None, None))
    }

    /// `(x - mean) / sqrt(variance + eps) * gain + bias`, with the mean and the uncorrected variance taken over one
    /// axis or several. The gain and the bias have exactly those axes.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, F = 2 }
    /// let (x, gain, bias) = (tensor!([B, F] = [[1.0, 5.0]]), full(F, 2.0), ones(F));
    /// let y: Tensor![B, F] = tensor!(x.layer_norm(F, gain, bias, 1e-8));
    /// assert_close!(y, tensor!([B, F] = [[-1.0, 3.0]]));
    /// ```
    ///
    /// # Panics
    ///
    /// If `eps` is negative or NaN.
    #[track_caller]
    pub fn layer_norm<L, Over, Gain, Bias, F, G, At, GainAt, BiasAt>(
        &self,
        over: L,
        gain: &Tensor<Gain, impl SameElement<E, F>, impl SameDevice<D, G>>,
        bias: &Tensor<Bias, impl SameElement<F>, impl SameDevice<G>>,
        eps: f64,
    ) -> Self
    where
        Self: Normalizes<L, Over, At>,
        Gain: Shape + SameAxes<Over, At, GainAt>,
        Bias: Shape + SameAxes<Over, GainAt, BiasAt>,
    {
        let x = self.named("layer_norm");
        x.gives(x.normalize(Axes::spanning(over), true, eps, Some(gain.named(x.op)), Some(bias.named(x.op))))
    }

    /// `x / sqrt(mean(x²) + eps) * gain`, with the mean taken over one axis or several. The gain has exactly those axes.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, F = 2 }
    /// let x = tensor!([B, F] = [[1.0, 7.0]]);
    /// let y: Tensor![B, F] = tensor!(x.rms_norm(F, ones(F), 1e-8));
    /// assert_close!(y, tensor!([B, F] = [[0.2, 1.4]]));
    /// ```
    ///
    /// # Panics
    ///
    /// If `eps` is negative or NaN.
    #[track_caller]
    pub fn rms_norm<L, Over, Gain, At, GainAt>(
        &self,
        over: L,
        gain: &Tensor<Gain, impl SameElement<E>, impl SameDevice<D>>,
        eps: f64,
    ) -> Self
    where
        Self: Normalizes<L, Over, At>,
        Gain: Shape + SameAxes<Over, At, GainAt>,
    {
        let x = self.named("rms_norm");
        x.gives(x.normalize(Axes::spanning(over), false, eps, Some(gain.named(x.op)), None))
    }

    /// As [`layer_norm`](Self::layer_norm), within each of a number of groups of neighbouring channels.
    ///
    /// `over` is the channel axis, and then any other axes that a group spans. The rest are never mixed. The gain and
    /// the bias have only the channel axis. With a group for each channel, this is instance norm.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, T, C = 4 }
    /// let (x, gain, bias) = (tensor!([B, T, C] = [[[1.0, 3.0, 50.0, 10.0]]]), full(C, 2.0), zeros(C));
    /// let y: Tensor![B, T, C] = tensor!(x.group_norm([C, T], 2, gain, bias, 1e-8));
    /// assert_close!(y, tensor!([B, T, C] = [[[-2.0, 2.0, 2.0, -2.0]]]));
    /// ```
    ///
    /// # Panics
    ///
    /// If the channels do not divide into the groups, or `eps` is negative or NaN.
    #[doc(alias = "instance_norm")]
    #[track_caller]
    pub fn group_norm<L, Channels, Gain, Bias, F, G, At, GainAt, BiasAt>(
        &self,
        over: L,
        groups: usize,
        gain: &Tensor<Gain, impl SameElement<E, F>, impl SameDevice<D, G>>,
        bias: &Tensor<Bias, impl SameElement<F>, impl SameDevice<G>>,
        eps: f64,
    ) -> Self
    where
        Self: NormalizesGroups<L, Channels, At>,
        Gain: Shape + SameAxes<Channels, At, GainAt>,
        Bias: Shape + SameAxes<Channels, GainAt, BiasAt>,
    {
        let x = self.named("group_norm");
        let (gain, bias) = (gain.named(x.op), bias.named(x.op));
        x.meet(gain, AxisSet::EMPTY);
        x.meet(bias, AxisSet::EMPTY);
        x.gives(x.group_norm(&x.spanned(Axes::spanning(over)), groups, eps, gain.raw, Some(bias.raw)))
    }
}

impl Named<'_> {
    #[track_caller]
    fn normalize(
        self,
        over: Axes,
        centre: bool,
        eps: f64,
        gain: Option<Named<'_>>,
        bias: Option<Named<'_>>,
    ) -> Raw {
        normalize::check_eps(self, eps);
        for weights in [gain, bias].into_iter().flatten() {
            self.meet(weights, AxisSet::EMPTY);
        }
        let [gain, bias] = [gain, bias].map(|weights| weights.map(|weights| weights.arranged(over.names)));
        self.normalized(&self.spanned(over), centre, eps, [gain.as_ref(), bias.as_ref()])
    }
}

/// As [`MixesAxes`](crate::rules::MixesAxes), and `Over` is the shape of those axes.
pub trait Normalizes<L, Over, At>: TakesAxes<L> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, L, Given, Marked, Listed, Over, Others, I>
    Normalizes<L, Over, (Listed, Others, I)> for T
where
    L: AxisNames<Names = Given>,
    After<Given, L>: AxisNames<MarkedOr<()> = Marked>,
    Marked: MayMix<L, Given, Listed>,
    After<Listed, S>: Drops<Listed, Others, I>,
    Listed: AxisNames<NamedShape = Over>,
{
    sealed!(impl);
}

/// As [`MixesAxes`](crate::rules::MixesAxes), and `Channels` is the shape of the first of those axes.
pub trait NormalizesGroups<L, Channels, At>: TakesAxes<L> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, L, Given, Marked, Listed, Channel, Others, I>
    NormalizesGroups<L, (Channel,), (Listed, Others, I)> for T
where
    L: AxisNames<Names = Given>,
    After<Given, L>: AxisNames<MarkedOr<()> = Marked>,
    Marked: MayMix<L, Given, Listed>,
    After<Listed, S>: Drops<Listed, Others, I>,
    Listed: AxisNames<NamedShape: Uncons<Head = Channel>>,
{
    sealed!(impl);
}
