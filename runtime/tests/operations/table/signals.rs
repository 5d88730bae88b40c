//! Fourier transforms. `D` holds the real and the imaginary part.

use super::*;
use shapewise::{FftNorm, Stft};

records! {
    RECORDS:
    "rfft" float (x: [A, W]) => tensor!(x.rfft(W, K, Two));
    "rfft_with" float (x: [A, H, B]) => tensor!(x.rfft_with(H, K, D, FftNorm::Ortho));
    "irfft" float (z: [A, K, D]) => tensor!(z.irfft(K, D, W));
    "irfft_with" float (z: [D, K, A]) => z.irfft_with(K, D, H::of(2 * z.len(K) - 1), FftNorm::Forward);
    "fft" float (z: [A, W, D]) => tensor!(z.fft(W, D, K));
    "fft_with" float (z: [H, B, D]) => tensor!(z.fft_with(H, D, H, FftNorm::Forward));
    "ifft" float (z: [A, K, D]) => tensor!(z.ifft(K, D, W));
    "ifft_with" float (z: [A, D, W]) => tensor!(z.ifft_with(W, D, K, FftNorm::Ortho));
    "stft" float (x: [A, H], window: [W]) => {
        let size = window.len(W);
        tensor!(x.stft(H, N, K, Two, Stft::size(size).hop(size * 2 / 5 + 1).window(&window)))
    };
    "stft/plain" float (x: [H, A]) => {
        let settings = Stft::size(x.len(H).min(1021) * 4 / 5).uncentered().norm(FftNorm::Ortho);
        tensor!(x.stft(H, N, K, D, settings))
    };
    "istft" float (z: [A, N, K, D], window: [W]) =>
        tensor!(z.istft(N, K, D, H, Stft::size(window.len(W)).window(&window)));
}
