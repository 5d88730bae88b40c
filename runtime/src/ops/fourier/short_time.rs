//! Transforms of overlapping frames.

use super::rules::{FftFeature, FrameWindow, GivesSpectrum, ReadsFrames};
use super::settings::Stft;
use crate::shape::axis::Axes;
use crate::shape::rules::{NamesAxis, NamesAxisToMix};
use crate::tensor::element::Float;
use crate::{Placement, Shape, Tensor};

impl<S: Shape, E: Float, D: Placement> Tensor<S, E, D> {
    /// The short-time Fourier transform: the [`rfft`](Self::rfft) of each frame of a signal, as [`Stft`] cuts them. It needs
    /// the feature `fft`.
    ///
    /// The axis gives way to `frames` and `frequencies`, and `parts` is added last. With centred frames of an even size, `n`
    /// samples give `n / hop + 1` frames.
    ///
    #[cfg_attr(feature = "fft", doc = "```")]
    #[cfg_attr(not(feature = "fft"), doc = "```ignore")]
    /// use shapewise::{Stft, hann_window};
    /// # use shapewise::prelude::*;
    /// axes! { B, T, Frame, Lag = 400, Freq = 201, Part = 2 }
    /// let (audio, window) = (ones((B::of(2), T::of(1600))), hann_window(Lag));
    /// let settings = Stft::size(400).hop(160).window(&window);
    /// let power: Tensor![B, Frame, Freq] = tensor!(audio.stft(T, Frame, Freq, Part, settings).square().sum(Part));
    /// assert_eq!(power.len(Frame), 11);
    /// ```
    ///
    /// # Panics
    ///
    /// If the size or the hop is 0, the window is empty or longer than a frame, the axis is too short for a frame or for its
    /// padding, or a new axis has a size other than it would get.
    #[doc(alias = "spectrogram")]
    #[track_caller]
    pub fn stft<A, Frame, Freq, Parts, Out: Shape, At>(
        &self,
        axis: A,
        frames: impl NamesAxis<Frame, At>,
        frequencies: impl NamesAxis<Freq, Frame>,
        parts: impl NamesAxis<Parts, Freq>,
        settings: Stft<impl FrameWindow<E, D>>,
    ) -> Tensor<Out, E, D>
    where
        Self: GivesSpectrum<A, (Frame, Freq), Parts, Out, At>,
        E: FftFeature,
    {
        let (x, new) = (self.named("stft"), [Axes::of(frames), Axes::of(frequencies), Axes::of(parts)]);
        x.gives(x.stft(Axes::of(axis), new, settings.framing, x.setting(&settings.window)))
    }

    /// The inverse of [`stft`](Self::stft), given the same settings: `samples` takes the place of `frames`, and the other two
    /// axes are dropped. It needs the feature `fft`.
    ///
    /// The frames are windowed again and added up, and each sample is divided by the sum of the window's squares there. If
    /// `samples` has a size, the signal is cut to that, or filled up with zeros.
    ///
    #[cfg_attr(feature = "fft", doc = "```")]
    #[cfg_attr(not(feature = "fft"), doc = "```ignore")]
    /// use shapewise::{Stft, hann_window};
    /// # use shapewise::prelude::*;
    /// axes! { T, Frame, Lag = 8, Freq = 5, Part = 2 }
    /// let (audio, window) = (arange(T::of(21)), hann_window(Lag));
    /// let settings = Stft::size(8).window(&window);
    /// let spectra = tensor!(audio.stft(T, Frame, Freq, Part, settings));
    /// let again: Tensor![T] = tensor!(spectra.istft(Frame, Freq, Part, audio.axis(T), settings));
    /// assert_close!(again, audio, atol = 1e-4);
    /// ```
    ///
    /// # Panics
    ///
    /// If the settings are wrong for [`stft`](Self::stft) or for these frequencies, if there is no frame, or if some sample has
    /// no weight in any frame. A GPU reports the last at the [next read](crate::Placement::synchronize).
    #[track_caller]
    pub fn istft<A, Freq, Parts, New, Out: Shape, At>(
        &self,
        frames: A,
        frequencies: impl NamesAxisToMix<Freq, At>,
        parts: impl NamesAxisToMix<Parts, Freq>,
        samples: impl NamesAxis<New, Parts>,
        settings: Stft<impl FrameWindow<E, D>>,
    ) -> Tensor<Out, E, D>
    where
        Self: ReadsFrames<A, Freq, Parts, New, Out, At>,
        E: FftFeature,
    {
        let (x, old) = (self.named("istft"), [Axes::of(frames), Axes::of(frequencies), Axes::of(parts)]);
        x.gives(x.istft(old, Axes::of(samples), settings.framing, x.setting(&settings.window)))
    }
}
