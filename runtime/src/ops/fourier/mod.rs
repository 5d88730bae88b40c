//! Fourier transforms. A complex number is two elements along an axis of size 2, of which the real part is the first.
//!
//! The methods exist in every build, so that a call without the feature `fft` is refused in words of our own.

mod complex;
mod named;
mod op;
pub(crate) mod rules;
pub(crate) mod settings;
mod short_time;

use crate::shape::axis::Axes;
use crate::shape::rules::{NamesAxis, NamesAxisToMix};
use crate::tensor::element::Float;
use crate::{Placement, Shape, Tensor};
use rules::{FftFeature, GivesSpectrum, ReadsSpectrum};
use settings::FftNorm;

impl<S: Shape, E: Float, D: Placement> Tensor<S, E, D> {
    /// The Fourier transform of real samples along an axis of any size `n`. It needs the feature `fft`.
    ///
    /// The axis gives way to the `n / 2 + 1` `frequencies` from 0 upwards, of which the others are mirror images. The real
    /// and the imaginary part lie along `parts`, a new last axis of size 2, so `norm(parts)` is the magnitude.
    ///
    #[cfg_attr(feature = "fft", doc = "```")]
    #[cfg_attr(not(feature = "fft"), doc = "```ignore")]
    /// # use shapewise::prelude::*;
    /// axes! { T = 4, Freq = 3, Part = 2 }
    /// let wave = tensor!([T] = [1.0, 2.0, 1.0, 0.0]);
    /// let spectrum: Tensor![Freq, Part] = tensor!(wave.rfft(T, Freq, Part));
    /// assert_close!(spectrum, tensor!([Freq, Part] = [[4.0, 0.0], [0.0, -2.0], [0.0, 0.0]]));
    /// ```
    ///
    /// # Panics
    ///
    /// If the axis is empty, or a new axis has a size other than it would get.
    #[track_caller]
    pub fn rfft<A, Freq, Parts, Out: Shape, At>(
        &self,
        axis: A,
        frequencies: impl NamesAxis<Freq, At>,
        parts: impl NamesAxis<Parts, Freq>,
    ) -> Tensor<Out, E, D>
    where
        Self: GivesSpectrum<A, (Freq,), Parts, Out, At>,
        E: FftFeature,
    {
        let x = self.named("rfft");
        x.gives(x.rfft(Axes::of(axis), Axes::of(frequencies), Axes::of(parts), FftNorm::Backward))
    }

    /// [`rfft`](Self::rfft) with another scale.
    ///
    #[cfg_attr(feature = "fft", doc = "```")]
    #[cfg_attr(not(feature = "fft"), doc = "```ignore")]
    /// use shapewise::FftNorm;
    /// # use shapewise::prelude::*;
    /// axes! { T, Freq, Part = 2 }
    /// let spectrum: Tensor![Freq, Part] = tensor!([T] = [1.0, 2.0, 6.0]).rfft_with(T, Freq, Part, FftNorm::Forward);
    /// assert_close!(spectrum.select(Freq, 0), tensor!([Part] = [3.0, 0.0]));
    /// ```
    ///
    /// # Panics
    ///
    /// As [`rfft`](Self::rfft).
    #[track_caller]
    pub fn rfft_with<A, Freq, Parts, Out: Shape, At>(
        &self,
        axis: A,
        frequencies: impl NamesAxis<Freq, At>,
        parts: impl NamesAxis<Parts, Freq>,
        norm: FftNorm,
    ) -> Tensor<Out, E, D>
    where
        Self: GivesSpectrum<A, (Freq,), Parts, Out, At>,
        E: FftFeature,
    {
        let x = self.named("rfft_with");
        x.gives(x.rfft(Axes::of(axis), Axes::of(frequencies), Axes::of(parts), norm))
    }

    /// The inverse of [`rfft`](Self::rfft): `samples` takes the place of `frequencies`, and `parts` is dropped. It needs
    /// the feature `fft`.
    ///
    /// `m` frequencies stand for `2 * m - 2` samples or for one more. The size of `samples` decides, and if it has none the
    /// number is even, as in PyTorch. A real signal has no imaginary part at frequency 0, nor at the last if its length is
    /// even, so those are not read.
    ///
    #[cfg_attr(feature = "fft", doc = "```")]
    #[cfg_attr(not(feature = "fft"), doc = "```ignore")]
    /// # use shapewise::prelude::*;
    /// axes! { T, Freq, Part = 2 }
    /// let wave = tensor!([T] = [1.0, 5.0, 2.0]);
    /// let again: Tensor![T] = tensor!(wave.rfft(T, Freq, Part).irfft(Freq, Part, wave.axis(T)));
    /// assert_close!(again, wave);
    /// ```
    ///
    /// # Panics
    ///
    /// If the frequencies are not those of that many samples, or `parts` is not of size 2.
    #[track_caller]
    pub fn irfft<A, Parts, New, Out: Shape, At>(
        &self,
        frequencies: A,
        parts: impl NamesAxisToMix<Parts, At>,
        samples: impl NamesAxis<New, Parts>,
    ) -> Tensor<Out, E, D>
    where
        Self: ReadsSpectrum<A, Parts, New, Out, At>,
        E: FftFeature,
    {
        let x = self.named("irfft");
        x.gives(x.irfft(Axes::of(frequencies), Axes::of(parts), Axes::of(samples), FftNorm::Backward))
    }

    /// [`irfft`](Self::irfft) with another scale.
    ///
    #[cfg_attr(feature = "fft", doc = "```")]
    #[cfg_attr(not(feature = "fft"), doc = "```ignore")]
    /// use shapewise::FftNorm;
    /// # use shapewise::prelude::*;
    /// axes! { T, Freq, Part = 2 }
    /// let mean = tensor!([Freq, Part] = [[3.0, 0.0], [0.0, 0.0]]);
    /// assert_close!(mean.irfft_with(Freq, Part, T, FftNorm::Forward), tensor!([T] = [3.0, 3.0]));
    /// ```
    ///
    /// # Panics
    ///
    /// As [`irfft`](Self::irfft).
    #[track_caller]
    pub fn irfft_with<A, Parts, New, Out: Shape, At>(
        &self,
        frequencies: A,
        parts: impl NamesAxisToMix<Parts, At>,
        samples: impl NamesAxis<New, Parts>,
        norm: FftNorm,
    ) -> Tensor<Out, E, D>
    where
        Self: ReadsSpectrum<A, Parts, New, Out, At>,
        E: FftFeature,
    {
        let x = self.named("irfft_with");
        x.gives(x.irfft(Axes::of(frequencies), Axes::of(parts), Axes::of(samples), norm))
    }
}
