//! Real rows of an even length, as complex rows of half that length whose numbers are pairs of samples.
//!
//! `realfft` does the same, but a row at a time and without vectors, which costs more than the transform itself.

use std::array::from_fn;
use std::f64::consts::TAU;

use crate::cpu::number::Number;

/// The factor of each frequency's difference from its mirror image, as a real and an imaginary part.
pub(super) fn turns<T: Number>(len: usize, is_inverse: bool) -> Vec<T> {
    let turn = |at: usize| {
        let (sin, cos) = (TAU * at as f64 / len as f64).sin_cos();
        [-sin, if is_inverse { cos } else { -cos }].map(T::of)
    };
    (0..len / 2).flat_map(turn).collect()
}

/// Turns the spectrum of the pairs into the half spectrum of the samples, or back, but for the frequencies at the ends.
#[inline(always)]
pub(super) fn exchange<T: Number>(to: &mut [T], from: &[T], turns: &[T], factor: T) {
    const WIDE: usize = 8;
    let len = turns.len();
    if len < 2 + WIDE {
        for at in (2..len).step_by(2) {
            run::<T, 2>(to, from, turns, at, factor);
        }
        return;
    }
    let mut at = 2;
    while at + WIDE < len {
        run::<T, WIDE>(to, from, turns, at, factor);
        at += WIDE;
    }
    // This one may overlap the last.
    run::<T, WIDE>(to, from, turns, len - WIDE, factor);
}

/// The `N` numbers from `at` on.
#[inline(always)]
fn run<T: Number, const N: usize>(to: &mut [T], from: &[T], turns: &[T], at: usize, factor: T) {
    let part = |all: &[T], at: usize| *all[at..].first_chunk::<N>().expect("a run lies inside its row");
    let (own, mirror, turn) = (part(from, at), part(from, turns.len() + 2 - N - at), part(turns, at));
    let sign: [T; N] = from_fn(|i| if i % 2 == 0 { T::ONE } else { T::ZERO.minus(T::ONE) });
    let image: [T; N] = from_fn(|i| mirror[(N - 1 - i) ^ 1].times(sign[i]));
    let gap: [T; N] = from_fn(|i| own[i].minus(image[i]));
    let turned: [T; N] =
        from_fn(|i| gap[i].times(turn[i & !1]).minus(gap[i ^ 1].times(turn[i | 1]).times(sign[i])));
    let result: [T; N] = from_fn(|i| own[i].plus(image[i]).plus(turned[i]).times(factor));
    to[at..at + N].copy_from_slice(&result);
}
