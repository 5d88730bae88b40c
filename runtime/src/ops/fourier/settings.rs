//! The settings of Fourier transforms.

use crate::Tensor;
use crate::ops::join::Border;

/// Which of a transform and its inverse divides by the number of samples. Give both the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FftNorm {
    /// The inverse does, so the transform is a plain sum.
    #[default]
    Backward,
    /// Each divides by the square root, so that a whole spectrum has the energy of its signal.
    Ortho,
    /// The transform does, so its first frequency is the mean.
    Forward,
}

impl FftNorm {
    pub(super) fn scale(self, len: usize, is_inverse: bool) -> f64 {
        match (self, is_inverse) {
            (Self::Ortho, _) => (len as f64).sqrt().recip(),
            (Self::Backward, true) | (Self::Forward, false) => (len as f64).recip(),
            _ => 1.0,
        }
    }
}

/// The settings of [`stft`](Tensor::stft) and [`istft`](Tensor::istft). The defaults are PyTorch's.
///
/// ```
/// use shapewise::{Stft, hann_window};
/// # use shapewise::prelude::*;
/// axes! { Lag = 400 }
/// let window = hann_window(Lag);
/// let settings = Stft::size(400).hop(160).window(&window);
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Stft<Window = ()> {
    pub(super) framing: Framing,
    pub(super) window: Window,
}

/// All of an [`Stft`] but its window.
#[derive(Clone, Copy, Debug)]
pub(super) struct Framing {
    pub size: usize,
    pub hop: usize,
    pub center: bool,
    pub border: Border,
    pub norm: FftNorm,
}

impl Stft {
    /// Frames of this many samples, a quarter of that apart, each centred on its time, and with no window.
    #[doc(alias = "n_fft")]
    pub const fn size(size: usize) -> Self {
        let (border, norm) = (Border::Reflect, FftNorm::Backward);
        Self { framing: Framing { size, hop: size / 4, center: true, border, norm }, window: () }
    }
}

impl<Window> Stft<Window> {
    /// The number of samples from one frame to the next.
    #[doc(alias = "hop_length")]
    pub fn hop(mut self, hop: usize) -> Self {
        self.framing.hop = hop;
        self
    }

    /// Multiplies each frame by this window. One that is shorter than a frame stands in its middle, between zeros.
    #[doc(alias = "win_length")]
    pub fn window<W, E, D>(self, window: &Tensor<(W,), E, D>) -> Stft<&Tensor<(W,), E, D>> {
        Stft { framing: self.framing, window }
    }

    /// Makes frame `i` start at sample `i * hop`. Without this it has its middle there, for which the signal is padded
    /// by half a frame at each end.
    #[doc(alias = "center")]
    pub fn uncentered(mut self) -> Self {
        self.framing.center = false;
        self
    }

    /// What the signal is padded with for centred frames. The default is [`Border::Reflect`].
    #[doc(alias = "pad_mode")]
    pub fn border(mut self, border: Border) -> Self {
        self.framing.border = border;
        self
    }

    /// How each frame's transform is scaled. PyTorch's `normalized=True` is [`FftNorm::Ortho`].
    #[doc(alias = "normalized")]
    pub fn norm(mut self, norm: FftNorm) -> Self {
        self.framing.norm = norm;
        self
    }
}
