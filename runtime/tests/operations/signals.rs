//! What the fixtures of Fourier transforms cannot reach: the other settings of frames, empty axes, NaN and refusals.

use crate::{DEVICE, assert_panics};
use shapewise::prelude::*;
use shapewise::{Border, FftNorm, Stft};

axes! { B, T, Lag, Frame, Freq, Part = 2, Three = 3, Loose }

fn noise<L: shapewise::rules::GivesShape<S>, S: Shape>(shape: L) -> Tensor<S, f64> {
    DEVICE.randn(shape, &mut seeded(0)).cast()
}

#[test]
fn each_inverse_undoes_its_transform() {
    fn there_and_back<N: Axis, F: Axis, P: Axis, M: Axis>(
        x: &Tensor![N, M; f64],
        norm: FftNorm,
    ) -> Tensor![N, M; f64] {
        tensor! {
            let spectrum: [F, Freq, P; f64] = x.rfft_with(N, F, P, norm).fft_with(M, P, Freq, norm);
            spectrum.ifft_with(Freq, P, M, norm).irfft_with(F, P, x.axis(N), norm)
        }
    }
    for (len, norm) in [1, 2, 67].into_iter().zip([FftNorm::Backward, FftNorm::Ortho, FftNorm::Forward]) {
        let x = noise((T::of(len), B::of(6)));
        assert_close!(there_and_back::<T, Loose, Part, B>(&x, norm), x, rtol = 0.0, atol = 1e-12);
    }
}

#[test]
fn frames_follow_their_settings() {
    let (x, window) = (noise((T::of(11), B::of(2))), noise(Lag::of(4)));
    // A short window has the smaller margin before it.
    let (settings, long) = (Stft::size(7).hop(3).window(&window), window.pad(Lag, 1, 2, 0.0));
    let cases = [
        (settings, x.pad_with(T, 3, 3, Border::Reflect)),
        (settings.border(Border::Circular), x.pad_with(T, 3, 3, Border::Circular)),
        (settings.border(Border::Zeros), x.pad(T, 3, 3, 0.0)),
        (settings.uncentered(), x.clone()),
    ];
    for (settings, padded) in cases {
        let expected = tensor!((padded.windows(T, 3, Frame, Lag::of(7)) * long).rfft(Lag, Freq, Part));
        assert_close!(x.stft(T, Frame, Freq, Part, settings), expected, rtol = 0.0, atol = 1e-12);
    }
}

#[test]
fn a_signal_is_restored_from_frames_in_any_order_of_axes() {
    let x = noise((B::of(3), T::of(20)));
    for (size, len, hop) in [(8, 8, 2), (9, 6, 3), (6, 6, 1)] {
        let window = DEVICE.hann_window(Lag::of(len)).cast::<f64>();
        let settings = Stft::size(size).hop(hop).window(&window).norm(FftNorm::Ortho);
        let z = x.stft(T, Frame, Freq, Part, settings);
        let restored = [
            z.istft(Frame, Freq, Part, T::of(20), settings),
            z.reorder((Part, Freq, B, Frame)).istft(Frame, Freq, Part, T::of(20), settings),
            z.reorder((Freq, Frame, Part, B)).istft(Frame, Freq, Part, T::of(20), settings).reorder((B, T)),
        ];
        restored.iter().for_each(|again| assert_close!(again, x, rtol = 0.0, atol = 1e-12));
    }
    // Without a window the frames may lie end to end, and what they do not reach is zeros.
    let settings = Stft::size(6).hop(6).uncentered();
    let z = x.stft(T, Frame, Freq, Part, settings);
    assert_close!(z.istft(Frame, Freq, Part, T, settings), x.slice(T, ..18), rtol = 0.0, atol = 1e-12);
    let filled = x.slice(T, ..18).pad(T, 0, 2, 0.0);
    assert_close!(z.istft(Frame, Freq, Part, x.axis(T), settings), filled, rtol = 0.0, atol = 1e-12);
}

#[test]
fn no_rows_give_no_spectra() {
    let (x, settings) = (DEVICE.ones((B::of(0), T::of(8))).requires_grad(), Stft::size(4));
    let whole = x.rfft(T, Freq, Part).fft(Freq, Part, Freq).irfft(Freq, Part, T);
    let framed = x.stft(T, Frame, Freq, Part, settings).istft(Frame, Freq, Part, T, settings);
    assert_eq!((whole + framed).sum_all().backward().of(&x).sizes(), [0, 8]);
}

#[test]
fn a_nan_spoils_its_own_row_and_frames_only() {
    let x = noise((B::of(2), T::of(12)));
    let spoilt = tensor!(((x.index(B) == 1).expand(x.axis(T)) & (x.index(T) == 9)).if_else(f64::NAN, x));
    assert_eq!(tensor!(spoilt.rfft(T, Freq, Part).is_nan().any([Freq, Part])).to_vec(), [false, true]);
    let frames = spoilt.stft(T, Frame, Freq, Part, Stft::size(4).hop(4).uncentered()).is_nan();
    let frames = tensor!([B, Frame; bool] = frames.any([Freq, Part]));
    assert_eq!(frames.to_vec(), [false, false, false, false, false, true]);

    let z = tensor!([Freq, Part] = [[2.0, f32::NAN], [0.0, f32::NAN]]).to(&*DEVICE);
    assert_eq!(z.irfft(Freq, Part, T).to_vec(), [1.0, 1.0]);
}

#[test]
fn sizes_that_do_not_fit_are_refused() {
    let (x, z) = (DEVICE.ones(T::of(6)), DEVICE.ones((Freq::of(4), Part)));
    assert_panics("`rfft`: axis `T` is empty in [T=0]", || x.slice(T, ..0).rfft(T, Freq, Part));
    assert_panics("axis `Three` has size 3, but 6 samples have 4 frequencies", || x.rfft(T, Three, Part));
    assert_panics("axis `Three` has size 3, but is to hold a real and an imaginary part", || {
        x.rfft(T, Freq, Three)
    });
    assert_panics("axis `Freq` has size 4, but is to hold a real and an imaginary part", || {
        z.fft(Part, Freq, T)
    });
    assert_panics("axis `Freq` in [Freq=4, Part=2] has the frequencies of 6 or 7 samples, not of 8", || {
        z.irfft(Freq, Part, T::of(8))
    });
    assert_panics("has the frequencies of 1 sample, not of 0", || z.slice(Freq, ..1).irfft(Freq, Part, T));
    assert_panics("`ifft`: axis `Three` has size 3", || z.ifft(Freq, Part, Three));
}

#[test]
fn frames_that_do_not_fit_are_refused() {
    let (x, window) = (DEVICE.ones(T::of(6)), DEVICE.hann_window(Lag::of(4)));
    let stft = |settings: Stft| x.stft(T, Frame, Freq, Part, settings);
    assert_panics("`stft`: the size of a frame, 3, and the hop, 0, must be at least 1", || {
        stft(Stft::size(3))
    });
    assert_panics("the size of a frame, 0,", || stft(Stft::size(0).hop(1)));
    assert_panics("can be padded by at most 5 at each end, not by 6", || stft(Stft::size(12)));
    assert_panics("axis `T` in [T=6] is shorter than a frame of 8", || stft(Stft::size(8).uncentered()));
    assert_panics("axis `Three` has size 3", || x.stft(T, Three, Freq, Part, Stft::size(4)));
    assert_panics("the window [Lag=4] must have from 1 to 3 samples", || {
        x.stft(T, Frame, Freq, Part, Stft::size(3).hop(1).window(&window))
    });

    let z = stft(Stft::size(4));
    assert_panics("has the frequencies of 4 or 5 samples, not of 8", || {
        z.istft(Frame, Freq, Part, T, Stft::size(8))
    });
    assert_panics("axis `Frame` is empty", || z.slice(Frame, ..0).istft(Frame, Freq, Part, T, Stft::size(4)));
    let settings = Stft::size(4).window(&window);
    for settings in [settings.uncentered(), settings.hop(4)] {
        assert_panics("the window leaves a sample out of every frame", || {
            z.istft(Frame, Freq, Part, T, settings).to_vec()
        });
    }
}
