//! Vectors as plain arrays, which the compiler maps onto the target's own: SSE2, NEON or whatever it has.

use std::ops::{Add, Div, Mul, Sub};

use super::{Floats, Precision, Vector};
use crate::cpu::number::Number;

/// `N` lanes of `T`. `FUSES` says whether a fused multiply-add is an instruction.
#[derive(Clone, Copy)]
pub(crate) struct Portable<T, const N: usize, const FUSES: bool>([T; N]);

/// Builds a vector lane by lane. Unlike `array::from_fn`, it leaves no call for the inliner to decline.
macro_rules! lanes {
    ($like:expr, |$i:ident| $lane:expr) => {{
        let mut result = $like;
        let mut $i = 0;
        while $i < N {
            result.0[$i] = $lane;
            $i += 1;
        }
        result
    }};
}

macro_rules! operators {
    ($($Trait:ident $method:ident $scalar:ident),*) => {$(
        impl<T: Number, const N: usize, const FUSES: bool> $Trait for Portable<T, N, FUSES> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                lanes!(self, |i| self.0[i].$scalar(other.0[i]))
            }
        }
    )*};
}
operators!(Add add plus, Sub sub minus, Mul mul times, Div div over);

impl<T: Number, const N: usize, const FUSES: bool> Vector<T> for Portable<T, N, FUSES> {
    const LANES: usize = N;
    type Group = Self;

    #[inline(always)]
    unsafe fn zero() -> Self {
        Self([T::ZERO; N])
    }

    #[inline(always)]
    fn splat(self, value: T) -> Self {
        Self([value; N])
    }

    #[inline(always)]
    unsafe fn load(self, from: *const T, n: usize) -> Self {
        // SAFETY: only the lanes that the caller vouches for are read.
        unsafe { Self(if n >= N { from.cast::<[T; N]>().read() } else { load_some(self.0, from, n) }) }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut T, n: usize) {
        // SAFETY: only the lanes that the caller vouches for are written.
        unsafe { if n >= N { to.cast::<[T; N]>().write(self.0) } else { store_some(self.0, to, n) } }
    }

    #[inline(always)]
    fn first(self, n: usize, rest: Self) -> Self {
        lanes!(self, |i| if i < n { self.0[i] } else { rest.0[i] })
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        if FUSES {
            lanes!(self, |i| self.0[i].fused(factor.0[i], addend.0[i]))
        } else {
            self * factor + addend
        }
    }

    #[inline(always)]
    fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self {
        lanes!(self, |i| std::hint::select_unpredictable(self.0[i] < other.0[i], then.0[i], otherwise.0[i]))
    }

    #[inline(always)]
    fn if_at_most(self, other: Self, then: Self, otherwise: Self) -> Self {
        lanes!(self, |i| std::hint::select_unpredictable(self.0[i] <= other.0[i], then.0[i], otherwise.0[i]))
    }

    #[inline(always)]
    fn if_equal(self, other: Self, then: Self, otherwise: Self) -> Self {
        lanes!(self, |i| std::hint::select_unpredictable(self.0[i] == other.0[i], then.0[i], otherwise.0[i]))
    }

    #[inline(always)]
    fn exchange(self, distance: usize) -> Self {
        lanes!(self, |i| self.0[i ^ distance])
    }

    #[inline(always)]
    fn head(self) -> T {
        self.0[0]
    }
}

// The ragged ends stay out of line: inlined, their branches make the compiler give up on vectors.
#[inline(never)]
unsafe fn load_some<T: Copy, const N: usize>(mut lanes: [T; N], from: *const T, n: usize) -> [T; N] {
    // SAFETY: the caller vouches for `n` values.
    lanes.iter_mut().take(n).enumerate().for_each(|(i, lane)| *lane = unsafe { *from.add(i) });
    lanes
}

#[inline(never)]
unsafe fn store_some<T: Copy, const N: usize>(lanes: [T; N], to: *mut T, n: usize) {
    // SAFETY: the caller vouches for `n` values.
    lanes.iter().take(n).enumerate().for_each(|(i, lane)| unsafe { *to.add(i) = *lane });
}

impl<T: Precision, const N: usize, const FUSES: bool> Floats<T> for Portable<T, N, FUSES> {
    const FUSES: bool = FUSES;
    type Chains = Self;

    #[inline(always)]
    fn sqrt(self) -> Self {
        lanes!(self, |i| T::of(self.0[i].to_f64().sqrt()))
    }

    #[inline(always)]
    fn blend_bits(self, mask: u64, other: Self) -> Self {
        lanes!(self, |i| T::of_bits(self.0[i].bits() & mask | other.0[i].bits() & !mask))
    }

    #[inline(always)]
    fn scale(self, n: Self) -> Self {
        // This sum has the biased exponent in its low bits.
        let biased = n + n.of((1u64 << T::FRACTION_BITS) as f64 + T::MAX_EXPONENT);
        self * lanes!(self, |i| T::of_bits(biased.0[i].bits() << T::FRACTION_BITS))
    }

    #[inline(always)]
    fn exponent(self) -> Self {
        let shift = (1u64 << T::FRACTION_BITS) as f64;
        lanes!(self, |i| T::of_bits(self.0[i].bits() >> T::FRACTION_BITS | T::of(shift).bits()))
            - self.of(shift + T::MAX_EXPONENT)
    }

    #[inline(always)]
    fn has_nan(self) -> bool {
        self.0.iter().fold(false, |found, lane| found | lane.is_nan())
    }
}
