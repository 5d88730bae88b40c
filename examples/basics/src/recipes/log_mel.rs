//! A log-mel spectrogram, as in the front end of Whisper.
//!
//! The filter bank is `[Mel, Freq]`, and is applied by the name of the axis that it sums over.

use shapewise::Stft;
use shapewise::prelude::*;

axes! {
    /// The samples of a clip.
    pub T,
    /// The samples of a frame.
    pub Lag,
    /// The frames of a clip.
    pub Frame,
    /// The frequencies of a frame, which are evenly spaced in hertz.
    pub Freq,
    /// The bands, which are evenly spaced in pitch.
    pub Mel,
    /// The real and the imaginary part.
    pub Part = 2,
}

/// Slaney's scale of pitch rises in a straight line up to this many hertz, which are `KNEE_MELS`.
const KNEE_HERTZ: f64 = 1000.0;
const KNEE_MELS: f64 = 15.0;
/// Beyond that, it takes `RATIO_MELS` for the frequency to grow by this factor.
const RATIO: f64 = 6.4;
const RATIO_MELS: f64 = 27.0;

fn mels(hertz: f64) -> f64 {
    let share = hertz / KNEE_HERTZ;
    if share < 1.0 { share * KNEE_MELS } else { KNEE_MELS + share.log(RATIO) * RATIO_MELS }
}

fn hertz(mels: &Tensor![Mel; f64]) -> Tensor![Mel; f64] {
    tensor!(
        (mels < KNEE_MELS).if_else(mels / KNEE_MELS, RATIO.pow((mels - KNEE_MELS) / RATIO_MELS)) * KNEE_HERTZ
    )
}

/// Turns sound into the features that a speech model reads.
pub struct LogMel {
    /// What each frame is multiplied by.
    pub window: Tensor![Lag],
    /// The share of each frequency's power that each band takes.
    pub filters: Tensor![Mel, Freq],
    /// The number of samples from one frame to the next.
    pub hop: usize,
}

impl LogMel {
    /// Whisper's front end for sound at 16 kHz.
    pub fn whisper(device: &Device) -> Self {
        Self::new(16_000.0, Lag::of(400), 160, Mel::of(80), device)
    }

    // ANCHOR: log_mel
    /// For `rate` samples a second. Each band is a triangle of area 1, from the peak of the one before it to that of the next.
    pub fn new(rate: f64, frame: Extent<Lag>, hop: usize, bands: Extent<Mel>, device: &Device) -> Self {
        let (spacing, frequencies) =
            (mels(rate / 2.0) / (bands.len() + 1) as f64, Freq::of(frame.len() / 2 + 1));
        let band = device.index(bands).cast::<f64>();
        let [low, peak, high] = [0.0, 1.0, 2.0].map(|ahead| hertz(&((&band + ahead) * spacing)));
        let at = (device.index(frequencies).cast::<f64>() * (rate / frame.len() as f64)).expand(bands);
        tensor! {
            let triangles = ((at - low) / (peak - low)).minimum((high - at) / (high - peak)).relu();
            let filters = (triangles * 2.0 / (high - low)).cast::<f32>();
        }
        Self { window: device.hann_window(frame), filters, hop }
    }

    /// The logarithm of the power in each band, down to 80 decibels below the loudest of its clip, scaled to about ±1.
    pub fn forward<B: Axis>(&self, audio: &Tensor![B, T]) -> Tensor![B, Mel, Frame] {
        let settings = Stft::size(self.window.len(Lag)).hop(self.hop).window(&self.window);
        let frames = audio.len(T) / self.hop;
        tensor! {
            let spectra: [B, Frame, Freq, Part] = audio.stft(T, Frame, Freq, Part, settings).slice(Frame, ..frames);
            let level = spectra.square().sum(Part).dot(self.filters, Freq).maximum(1e-10).log10();
            ((level.maximum(level.max([Frame, Mel]) - 8.0) + 4.0) / 4.0).reorder([B, Mel, Frame])
        }
    }
    // ANCHOR_END: log_mel
}
