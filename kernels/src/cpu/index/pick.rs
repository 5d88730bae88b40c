//! The terms of a scatter that keeps one of the elements that meet.

use super::add::Term;

/// An element that gives way to a later one.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Last<W>(W);

impl<W: Copy> Term for Last<W> {
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        other
    }
}

/// An element that gives way to a NaN, and to a greater one if `MAX`, or else to a lesser one.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Extreme<T, const MAX: bool>(T);

impl<T: Copy + PartialOrd, const MAX: bool> Term for Extreme<T, MAX> {
    #[inline(always)]
    #[allow(clippy::eq_op, reason = "only a NaN differs from itself")]
    fn plus(self, other: Self) -> Self {
        let is_beyond = if MAX { other.0 > self.0 } else { other.0 < self.0 };
        if is_beyond | (other.0 != other.0) { other } else { self }
    }
}

/// As [`Extreme`], for the bits of a half-precision type whose infinity is `INFINITY`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct HalfExtreme<const INFINITY: i16, const MAX: bool>(i16);

pub(super) const F16_INFINITY: i16 = half::f16::INFINITY.to_bits().cast_signed();
pub(super) const BF16_INFINITY: i16 = half::bf16::INFINITY.to_bits().cast_signed();

impl<const INFINITY: i16, const MAX: bool> Term for HalfExtreme<INFINITY, MAX> {
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        let merit = |bits: i16| {
            let magnitude = bits & i16::MAX;
            let number = if (bits < 0) == MAX { -magnitude } else { magnitude };
            if magnitude > INFINITY { i16::MAX } else { number }
        };
        if merit(other.0) > merit(self.0) { other } else { self }
    }
}
