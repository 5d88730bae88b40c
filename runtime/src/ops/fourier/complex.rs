//! Transforms of complex samples.

use super::rules::{FftFeature, MapsComplex};
use super::settings::FftNorm;
use crate::shape::axis::Axes;
use crate::shape::rules::{NamesAxis, NamesAxisToMix};
use crate::tensor::element::Float;
use crate::{Placement, Shape, Tensor};
use shapewise_kernels::Transform;

impl<S: Shape, E: Float, D: Placement> Tensor<S, E, D> {
    /// The Fourier transform of complex samples, whose real and imaginary parts lie along `parts`. It needs the feature `fft`.
    ///
    /// The axis gives way to as many `frequencies`: from 0 upwards, and from the middle on the negative ones. After an
    /// [`rfft`](Self::rfft), it makes a transform along two axes.
    ///
    #[cfg_attr(feature = "fft", doc = "```")]
    #[cfg_attr(not(feature = "fft"), doc = "```ignore")]
    /// # use shapewise::prelude::*;
    /// axes! { H = 2, W = 4, Fy = 2, Fx = 3, Part = 2 }
    /// let image = ones((H, W));
    /// let spectrum: Tensor![Fy, Fx, Part] = tensor!(image.rfft(W, Fx, Part).fft(H, Part, Fy));
    /// assert_close!(spectrum.norm(Part), tensor!([Fy, Fx] = [[8.0, 0.0, 0.0], [0.0, 0.0, 0.0]]));
    /// ```
    ///
    /// # Panics
    ///
    /// If the axis is empty, `frequencies` has another size, or `parts` is not of size 2.
    #[doc(alias = "fft2", alias = "fftn", alias = "rfft2")]
    #[track_caller]
    pub fn fft<A, Parts, New, Out: Shape, At>(
        &self,
        axis: A,
        parts: impl NamesAxisToMix<Parts, At>,
        frequencies: impl NamesAxis<New, Parts>,
    ) -> Tensor<Out, E, D>
    where
        Self: MapsComplex<A, Parts, New, Out, At>,
        E: FftFeature,
    {
        let x = self.named("fft");
        x.gives(x.fft(
            Transform::Forward,
            Axes::of(axis),
            Axes::of(parts),
            Axes::of(frequencies),
            FftNorm::Backward,
        ))
    }

    /// [`fft`](Self::fft) with another scale.
    ///
    #[cfg_attr(feature = "fft", doc = "```")]
    #[cfg_attr(not(feature = "fft"), doc = "```ignore")]
    /// use shapewise::FftNorm;
    /// # use shapewise::prelude::*;
    /// axes! { T, Freq, Part = 2 }
    /// let z = tensor!([T, Part] = [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]);
    /// assert_close!(z.fft_with(T, Part, Freq, FftNorm::Ortho).norm((Freq, Part)), z.norm((T, Part)));
    /// ```
    ///
    /// # Panics
    ///
    /// As [`fft`](Self::fft).
    #[track_caller]
    pub fn fft_with<A, Parts, New, Out: Shape, At>(
        &self,
        axis: A,
        parts: impl NamesAxisToMix<Parts, At>,
        frequencies: impl NamesAxis<New, Parts>,
        norm: FftNorm,
    ) -> Tensor<Out, E, D>
    where
        Self: MapsComplex<A, Parts, New, Out, At>,
        E: FftFeature,
    {
        let x = self.named("fft_with");
        x.gives(x.fft(Transform::Forward, Axes::of(axis), Axes::of(parts), Axes::of(frequencies), norm))
    }

    /// The inverse of [`fft`](Self::fft): `samples` takes the place of `frequencies`. It needs the feature `fft`.
    ///
    #[cfg_attr(feature = "fft", doc = "```")]
    #[cfg_attr(not(feature = "fft"), doc = "```ignore")]
    /// # use shapewise::prelude::*;
    /// axes! { T, Freq, Part = 2 }
    /// let z = tensor!([T, Part] = [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]);
    /// let again: Tensor![T, Part] = tensor!(z.fft(T, Part, Freq).ifft(Freq, Part, T));
    /// assert_close!(again, z);
    /// ```
    ///
    /// # Panics
    ///
    /// If there are no frequencies, `samples` has another size, or `parts` is not of size 2.
    #[track_caller]
    pub fn ifft<A, Parts, New, Out: Shape, At>(
        &self,
        frequencies: A,
        parts: impl NamesAxisToMix<Parts, At>,
        samples: impl NamesAxis<New, Parts>,
    ) -> Tensor<Out, E, D>
    where
        Self: MapsComplex<A, Parts, New, Out, At>,
        E: FftFeature,
    {
        let x = self.named("ifft");
        x.gives(x.fft(
            Transform::Inverse,
            Axes::of(frequencies),
            Axes::of(parts),
            Axes::of(samples),
            FftNorm::Backward,
        ))
    }

    /// [`ifft`](Self::ifft) with another scale.
    ///
    #[cfg_attr(feature = "fft", doc = "```")]
    #[cfg_attr(not(feature = "fft"), doc = "```ignore")]
    /// use shapewise::FftNorm;
    /// # use shapewise::prelude::*;
    /// axes! { T, Freq, Part = 2 }
    /// let mean = tensor!([Freq, Part] = [[3.0, 1.0], [0.0, 0.0]]);
    /// assert_close!(mean.ifft_with(Freq, Part, T, FftNorm::Forward), tensor!([T, Part] = [[3.0, 1.0], [3.0, 1.0]]));
    /// ```
    ///
    /// # Panics
    ///
    /// As [`ifft`](Self::ifft).
    #[track_caller]
    pub fn ifft_with<A, Parts, New, Out: Shape, At>(
        &self,
        frequencies: A,
        parts: impl NamesAxisToMix<Parts, At>,
        samples: impl NamesAxis<New, Parts>,
        norm: FftNorm,
    ) -> Tensor<Out, E, D>
    where
        Self: MapsComplex<A, Parts, New, Out, At>,
        E: FftFeature,
    {
        let x = self.named("ifft_with");
        x.gives(x.fft(Transform::Inverse, Axes::of(frequencies), Axes::of(parts), Axes::of(samples), norm))
    }
}
