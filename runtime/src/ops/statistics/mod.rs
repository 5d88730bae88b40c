//! Reductions that take more than one pass, and the normalisations built on them.

mod normalize;
mod spread;

use crate::autograd::Raw;
use crate::named::Named;
use crate::shape::After;
use crate::shape::axis::Axes;
use crate::shape::rules::{AllFound, Drops, Reorder};
use crate::tensor::device::SameDevice;
use crate::tensor::element::{Float, Floats, SameElement};
use crate::{AxisList, Element, Placement, Shape, Tensor};
use shapewise_kernels::AxisSet;

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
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
    pub fn var<L: AxisList<Names = Over>, Over, Out: Shape, I>(
        &self,
        over: L,
        correction: usize,
    ) -> Tensor<Out, E, D>
    where
        After<L, S>: Drops<Over, Out, I>,
        E: Float,
    {
        let x = self.named("var");
        x.computes(x.raw.variance(x.set(Axes::of(over)), correction, false))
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
    pub fn std<L: AxisList<Names = Over>, Over, Out: Shape, I>(
        &self,
        over: L,
        correction: usize,
    ) -> Tensor<Out, E, D>
    where
        After<L, S>: Drops<Over, Out, I>,
        E: Float,
    {
        let x = self.named("std");
        x.computes(x.raw.variance(x.set(Axes::of(over)), correction, true))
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
    pub fn norm<L: AxisList<Names = Over>, Over, Out: Shape, I>(&self, over: L) -> Tensor<Out, E, D>
    where
        After<L, S>: Drops<Over, Out, I>,
        E: Float,
    {
        let x = self.named("norm");
        x.computes(x.raw.norm(x.set(Axes::of(over))))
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
    pub fn standardize<L: AxisList<Names = Over>, Over, Others, I>(&self, over: L, eps: f64) -> Self
    where
        After<L, S>: Drops<Over, Others, I>,
        E: Float,
    {
        let x = self.named("standardize");
        x.gives(x.normalize(Axes::of(over), true, eps, None, None))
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
    pub fn layer_norm<
        L,
        Over,
        Weights,
        R: Shape,
        F,
        G,
        Rb: Shape,
        Fb,
        Gb,
        Others,
        Bias,
        I,
        J,
        K,
        Typed,
        Placed,
        Real,
    >(
        &self,
        over: L,
        gain: &Tensor<R, F, G>,
        bias: &Tensor<Rb, Fb, Gb>,
        eps: f64,
    ) -> Self
    where
        L: AxisList<Names = Over, Shape = Weights>,
        After<L, S>: Drops<Over, Others, I>,
        Others: Shape<Then<R>: Reorder<Weights, J>>,
        J: AllFound<Rb, Bias>,
        Bias: Reorder<Weights, K>,
        E: Floats<Real>,
        After<Real, F>: SameElement<E, Typed>,
        After<Typed, Fb>: SameElement<E>,
        G: SameDevice<D, Placed>,
        After<Placed, Gb>: SameDevice<D>,
    {
        let x = self.named("layer_norm");
        x.gives(x.normalize(Axes::of(over), true, eps, Some(gain.named(x.op)), Some(bias.named(x.op))))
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
    pub fn rms_norm<L, Over, Weights, R: Shape, F, G, Others, I, J, Real>(
        &self,
        over: L,
        gain: &Tensor<R, F, G>,
        eps: f64,
    ) -> Self
    where
        L: AxisList<Names = Over, Shape = Weights>,
        After<L, S>: Drops<Over, Others, I>,
        Others: Shape<Then<R>: Reorder<Weights, J>>,
        E: Floats<Real>,
        After<Real, F>: SameElement<E>,
        G: SameDevice<D>,
    {
        let x = self.named("rms_norm");
        x.gives(x.normalize(Axes::of(over), false, eps, Some(gain.named(x.op)), None))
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
        if eps.is_nan() || eps < 0.0 {
            self.fail(format_args!("`eps` must be 0 or more, not {eps}"));
        }
        for weights in [gain, bias].into_iter().flatten() {
            self.meet(weights, AxisSet::EMPTY);
        }
        let [gain, bias] = [gain, bias].map(|weights| weights.map(|weights| weights.arranged(over.names)));
        self.check(self.raw.normalize(&self.positions(over), centre, eps, gain.as_ref(), bias.as_ref()))
    }
}
