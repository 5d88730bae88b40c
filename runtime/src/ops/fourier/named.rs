//! Checks the sizes and the settings of Fourier transforms.

use super::settings::{FftNorm, Framing};
use crate::autograd::{Raw, wide};
use crate::fuse::Expr;
use crate::named::{Named, audit, check_places};
use crate::shape::axis::Axes;
use shapewise_kernels::{Array, Binary, Fourier, Scalar, Transform, Unary};

/// Where the squares of the overlapping windows add up to no more than this, a signal cannot be restored. It is PyTorch's.
const LEAST_COVER: f64 = 1e-11;

fn task(transform: Transform, len: usize, axis: usize, parts: usize, norm: FftNorm) -> Fourier {
    let is_inverse = matches!(transform, Transform::ToReal | Transform::Inverse);
    Fourier { transform, len, axis, parts, scale: norm.scale(len, is_inverse), mirrored: 1.0 }
}

/// The size that an axis was declared or given with.
fn size_of(axis: Axes) -> Option<usize> {
    axis.iter().next()?.1
}

/// The position of an axis once the one at `gone` is dropped.
fn without(at: usize, gone: usize) -> usize {
    at - usize::from(at > gone)
}

impl Named<'_> {
    /// The position and size of an axis that is to be transformed.
    #[track_caller]
    fn transformed(self, axis: Axes) -> (usize, usize) {
        let at = self.position(axis);
        if self.raw.dims()[at] == 0 {
            self.fail(format_args!("axis `{}` is empty in {}", self.axes[at], self.sizes()));
        }
        (at, self.raw.dims()[at])
    }

    #[track_caller]
    fn require_two(self, parts: Axes, len: usize) {
        if len != 2 {
            let name = parts.names[0];
            self.fail(format_args!(
                "axis `{name}` has size {len}, but is to hold a real and an imaginary part"
            ));
        }
    }

    /// The position of the real and imaginary parts.
    #[track_caller]
    fn parts(self, parts: Axes) -> usize {
        let at = self.position(parts);
        self.require_two(parts, self.raw.dims()[at]);
        at
    }

    /// Checks the new axes of the half spectrum of `len` samples.
    #[track_caller]
    fn allow_spectrum(self, len: usize, frequencies: Axes, parts: Axes) {
        if let Some(size) = size_of(frequencies).filter(|&size| size != len / 2 + 1) {
            let (name, count) = (frequencies.names[0], len / 2 + 1);
            self.fail(format_args!(
                "axis `{name}` has size {size}, but {len} samples have {count} frequencies"
            ));
        }
        self.require_two(parts, size_of(parts).unwrap_or(2));
    }

    /// Checks that the axis at `at` has the frequencies of `len` samples.
    #[track_caller]
    fn require_spectrum(self, len: usize, at: usize) {
        if len == 0 || len / 2 + 1 != self.raw.dims()[at] {
            let (count, even) =
                (self.raw.dims()[at], self.raw.dims()[at].saturating_sub(1).saturating_mul(2));
            let lens = if count > 1 { format!("{even} or {} samples", even + 1) } else { "1 sample".into() };
            self.fail(format_args!(
                "axis `{}` in {} has the frequencies of {lens}, not of {len}",
                self.axes[at],
                self.sizes()
            ));
        }
    }

    #[track_caller]
    pub(super) fn rfft(self, axis: Axes, frequencies: Axes, parts: Axes, norm: FftNorm) -> Raw {
        let (at, len) = self.transformed(axis);
        self.allow_spectrum(len, frequencies, parts);
        self.check(
            self.raw.fourier(task(Transform::FromReal, len, at, self.raw.rank(), norm), self.raw.dtype()),
        )
    }

    #[track_caller]
    pub(super) fn irfft(self, frequencies: Axes, parts: Axes, samples: Axes, norm: FftNorm) -> Raw {
        let ((at, count), parts) = (self.transformed(frequencies), self.parts(parts));
        let len = size_of(samples).unwrap_or((count - 1).saturating_mul(2));
        self.require_spectrum(len, at);
        self.check(
            self.raw.fourier(task(Transform::ToReal, len, without(at, parts), parts, norm), self.raw.dtype()),
        )
    }

    #[track_caller]
    pub(super) fn fft(self, transform: Transform, axis: Axes, parts: Axes, new: Axes, norm: FftNorm) -> Raw {
        let ((at, len), parts) = (self.transformed(axis), self.parts(parts));
        self.sizes().allow(self.op, new, len);
        self.check(self.raw.fourier(task(transform, len, without(at, parts), parts, norm), self.raw.dtype()))
    }

    /// Checks the settings, and gives the window at the size of a frame, in the type that is computed in.
    #[track_caller]
    fn frame_window(self, Framing { size, hop, .. }: Framing, window: Option<Named<'_>>) -> Option<Raw> {
        if size == 0 || hop == 0 {
            self.fail(format_args!("the size of a frame, {size}, and the hop, {hop}, must be at least 1"));
        }
        let window = window?;
        window.require_whole();
        audit::operand(window);
        check_places(self.op, self.raw.place(), window.raw.place());
        let len = window.raw.count();
        if !(1..=size).contains(&len) {
            self.fail(format_args!(
                "the window {} must have from 1 to {size} samples, as a frame has",
                window.sizes()
            ));
        }
        let before = (size - len) / 2;
        let wide = self.check(window.raw.wide().eval());
        Some(self.check(wide.pad(&[(0, before, size - len - before)], Scalar::Int(0))))
    }

    #[track_caller]
    pub(super) fn stft(self, axis: Axes, new: [Axes; 3], framing: Framing, window: Option<Named<'_>>) -> Raw {
        let (Framing { size, hop, center, border, norm }, [frames, frequencies, parts]) = (framing, new);
        let (at, window) = (self.position(axis), self.frame_window(framing, window));
        self.allow_spectrum(size, frequencies, parts);
        let margin = if center { size / 2 } else { 0 };
        self.check_border(at, margin, border);
        if self.raw.dims()[at].saturating_add(2 * margin) < size {
            let name = self.axes[at];
            self.fail(format_args!("axis `{name}` in {} is shorter than a frame of {size}", self.sizes()));
        }
        // In half precision, the overlapping shares of the gradient would each be rounded.
        let x = if self.raw.is_tracked() { self.check(self.raw.wide().eval()) } else { self.raw.clone() };
        let padded = self.check(x.pad_with(&[(at, margin, margin)], border));
        let mut framed = self.renamed(padded.windows(at, size, hop, 1), at, Some(frames));
        if let Some(window) = window {
            let window = Expr::leaf(&window).broadcast(framed.dims(), &[at + 1]);
            framed = self.check((framed.wide() * window).eval());
        }
        self.check(
            framed.fourier(task(Transform::FromReal, size, at + 1, framed.rank(), norm), self.raw.dtype()),
        )
    }

    #[track_caller]
    pub(super) fn istft(
        self,
        old: [Axes; 3],
        samples: Axes,
        framing: Framing,
        window: Option<Named<'_>>,
    ) -> Raw {
        let (Framing { size, hop, center, norm, .. }, [frames, frequencies, parts]) = (framing, old);
        let (window, (frames, count)) = (self.frame_window(framing, window), self.transformed(frames));
        let ((frequencies, _), parts) = (self.transformed(frequencies), self.parts(parts));
        self.require_spectrum(size, frequencies);
        let (dtype, place) = (wide(self.raw.dtype()), self.raw.place());

        // Each frame's frequencies, and then its samples, stand right after the frames.
        let mut order = self.raw.order_ending(&[frequencies, parts]);
        let at = without(without(frames, frequencies.max(parts)), frequencies.min(parts));
        order[at + 1..self.raw.rank() - 1].rotate_right(1);
        let inverse = task(Transform::ToReal, size, at + 1, order.len() - 1, norm);
        let mut framed = self.check(self.raw.permute(&order).fourier(inverse, dtype));
        let squares = match window {
            Some(window) => {
                let repeated = Expr::leaf(&window).broadcast(framed.dims(), &[at + 1]);
                framed = self.check((Expr::leaf(&framed) * repeated).eval());
                self.check(Expr::leaf(&window).unary(Unary::Square).eval())
            }
            None => self.check(Array::full(&[size], Scalar::Int(1), dtype, place)).into(),
        };
        let total = self.check(framed.overlap_add(at, hop, 1, framed.dtype()));
        let cover = self.check(squares.insert(0, count).overlap_add(0, hop, 1, squares.dtype()));

        let (margin, whole) = (if center { size / 2 } else { 0 }, cover.count());
        let len = size_of(samples).unwrap_or(whole - 2 * margin);
        let kept = len.min(whole - margin);
        let (total, cover) = (total.slice(at, margin, kept, 1), cover.slice(0, margin, kept, 1));
        let is_bare = Expr::leaf(&cover.detach()).with(Binary::Le, LEAST_COVER);
        let cover = self.refusing(
            move |_, _| {
                format!(
                    "with frames of {size} samples and a hop of {hop}, the window leaves a sample out of every frame; \
                     shorten the hop, or centre the frames if the window starts at 0"
                )
            },
            || is_bare.require_false().map(|()| cover),
        );
        let restored = Expr::leaf(&total) / Expr::leaf(&cover).broadcast(total.dims(), &[at]);
        let restored = self.check(restored.cast(self.raw.dtype()).eval());
        self.check(restored.pad(&[(at, 0, len - kept)], Scalar::Int(0)))
    }
}
