//! What a vector of floating-point numbers can do beyond arithmetic.

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use super::{Four, MAX_LANES, Vector};
use crate::cpu::number::Number;

/// The binary format of `f32` or `f64`.
pub(crate) trait Precision: Number {
    const IS_SINGLE: bool = size_of::<Self>() == 4;
    /// How many bits follow the binary point.
    const FRACTION_BITS: u32 = if Self::IS_SINGLE { 23 } else { 52 };
    /// The greatest exponent, which is also the bias of each.
    const MAX_EXPONENT: f64 = if Self::IS_SINGLE { 127.0 } else { 1023.0 };
    const LEAST_NORMAL: f64 = if Self::IS_SINGLE { f32::MIN_POSITIVE as f64 } else { f64::MIN_POSITIVE };
    const GREATEST: f64 = if Self::IS_SINGLE { f32::MAX as f64 } else { f64::MAX };

    fn bits(self) -> u64;
    fn of_bits(bits: u64) -> Self;
}

macro_rules! precision {
    ($($T:ty),*) => {$(
        impl Precision for $T {
            #[inline(always)]
            fn bits(self) -> u64 {
                self.to_bits().into()
            }

            #[inline(always)]
            fn of_bits(bits: u64) -> Self {
                Self::from_bits(bits as _)
            }
        }
    )*};
}
precision!(f32, f64);

/// What the functions in [`crate::cpu::math`] need, and the conversions that [`Stored`](super::Stored) needs.
pub(crate) trait Floats<T: Precision = f32>: Vector<T> {
    /// Whether [`Vector::mul_add`] rounds once.
    const FUSES: bool = true;
    /// What a long function takes per round: this type, or [`Four`] of it.
    type Chains: Floats<T>;

    /// Zeros of that type.
    #[inline(always)]
    fn chains(self) -> Self::Chains {
        // SAFETY: they need only this vector's instructions.
        unsafe { Self::Chains::zero() }
    }

    /// `value` in every lane.
    #[inline(always)]
    fn of(self, value: f64) -> Self {
        self.splat(T::of(value))
    }

    /// In every lane, whichever value is for this precision.
    #[inline(always)]
    fn either(self, single: f64, double: f64) -> Self {
        self.of(if T::IS_SINGLE { single } else { double })
    }

    fn sqrt(self) -> Self;

    /// The same value. The parts of a [`Four`] are all computed this far before any goes on.
    #[inline(always)]
    fn abreast(self) -> Self {
        self
    }

    /// What [`abreast`](Self::abreast) does to four of these.
    #[inline(always)]
    fn four_abreast(four: Four<Self>) -> Four<Self> {
        four
    }

    /// The bits of `self` where `mask` has ones, and those of `other` elsewhere.
    fn blend_bits(self, mask: u64, other: Self) -> Self;

    /// The nearest integer, for magnitudes below 2²². It may lose the sign of 0.
    #[inline(always)]
    fn round(self) -> Self {
        let shift = self.of(1.5 * (1u64 << T::FRACTION_BITS) as f64);
        self + shift - shift
    }

    /// The nearest integer to any number, and the even one at a tie.
    #[inline(always)]
    fn nearest(self) -> Self {
        let (size, shift) = (self.abs(), self.of((1u64 << T::FRACTION_BITS) as f64));
        size.if_less(shift, (size + shift - shift).copy_sign(self), self)
    }

    #[inline(always)]
    fn floor(self) -> Self {
        let nearest = self.nearest();
        self.if_less(nearest, nearest - self.of(1.0), nearest)
    }

    /// `self * 2ⁿ`, for an integer `n` that is the exponent of a normal number.
    fn scale(self, n: Self) -> Self;

    /// `self * 2ⁿ`, for an integer `n` that is the sum of two such exponents.
    #[inline(always)]
    fn scale_far(self, n: Self) -> Self {
        let half = (n * n.of(0.5)).round();
        self.scale(half).scale(n - half)
    }

    /// `floor(log₂ self)`, for a positive normal number.
    fn exponent(self) -> Self;

    /// Whether any lane is NaN.
    fn has_nan(self) -> bool;

    #[inline(always)]
    fn abs(self) -> Self {
        self.copy_sign(self.of(0.0))
    }

    #[inline(always)]
    fn copy_sign(self, sign: Self) -> Self {
        self.blend_bits(u64::MAX >> (65 - 8 * size_of::<T>()), sign)
    }

    // Each of the rest reads or writes a whole vector, for which its caller vouches. A store to half precision is for
    // `f32`, and one to bytes for whole numbers that fit.

    #[inline(always)]
    unsafe fn load_f16(self, from: *const u16) -> Self {
        let mut lanes = [0.0; MAX_LANES];
        // SAFETY: the caller vouches for the elements.
        unsafe { std::slice::from_raw_parts(from.cast::<f16>(), Self::LANES) }
            .convert_to_f32_slice(&mut lanes[..Self::LANES]);
        self.pattern(|lane| T::of(lanes[lane].into()))
    }

    #[inline(always)]
    unsafe fn store_f16(self, to: *mut u16) {
        let lanes = lanes_of(self).map(|lane| lane.to_f64() as f32);
        // SAFETY: the caller vouches for the elements.
        unsafe { std::slice::from_raw_parts_mut(to.cast::<f16>(), Self::LANES) }
            .convert_from_f32_slice(&lanes[..Self::LANES]);
    }

    #[inline(always)]
    unsafe fn load_bf16(self, from: *const u16) -> Self {
        // SAFETY: the caller vouches for the elements.
        self.pattern(|lane| T::of(f32::from_bits(u32::from(unsafe { *from.add(lane) }) << 16).into()))
    }

    #[inline(always)]
    unsafe fn store_bf16(self, to: *mut u16) {
        for (at, lane) in lanes_of(self)[..Self::LANES].iter().enumerate() {
            // SAFETY: the caller vouches for the elements.
            unsafe { *to.add(at) = bf16::from_f32(lane.to_f64() as f32).to_bits() };
        }
    }

    /// As [`store_bf16`](Self::store_bf16), for values that need no rounding.
    #[inline(always)]
    unsafe fn store_exact_bf16(self, to: *mut u16) {
        // SAFETY: the conditions are the same.
        unsafe { self.store_bf16(to) }
    }

    /// What either of those does to four of these.
    #[inline(always)]
    unsafe fn store_four_bf16(four: Four<Self>, to: *mut u16, _is_exact: bool) {
        for (at, part) in four.0.into_iter().enumerate() {
            // SAFETY: the caller vouches for the elements.
            unsafe { part.store_bf16(to.add(at * Self::LANES)) };
        }
    }

    #[inline(always)]
    unsafe fn load_bytes(self, from: *const u8) -> Self {
        // SAFETY: the caller vouches for the elements.
        self.pattern(|lane| T::of(unsafe { *from.add(lane) }.into()))
    }

    #[inline(always)]
    unsafe fn store_bytes(self, to: *mut u8) {
        for (at, lane) in lanes_of(self)[..Self::LANES].iter().enumerate() {
            // SAFETY: the caller vouches for the elements, and for their values.
            unsafe { *to.add(at) = lane.to_f64().to_int_unchecked::<i32>() as u8 };
        }
    }

    /// Casts as `as` does.
    #[inline(always)]
    unsafe fn store_i32(self, to: *mut i32) {
        for (at, lane) in lanes_of(self)[..Self::LANES].iter().enumerate() {
            // SAFETY: the caller vouches for the elements.
            unsafe { *to.add(at) = lane.to_f64() as i32 };
        }
    }

    /// What [`store_bytes`](Self::store_bytes) does to four of these.
    #[inline(always)]
    unsafe fn store_four_bytes(four: Four<Self>, to: *mut u8) {
        for (at, part) in four.0.into_iter().enumerate() {
            // SAFETY: the caller vouches for the elements.
            unsafe { part.store_bytes(to.add(at * Self::LANES)) };
        }
    }
}

/// The lanes of a single vector, and then zeros.
#[inline(always)]
fn lanes_of<T: Number, V: Vector<T>>(vector: V) -> [T; MAX_LANES] {
    let mut lanes = [T::ZERO; MAX_LANES];
    // SAFETY: the array holds that many.
    unsafe { vector.store(lanes.as_mut_ptr(), V::LANES.min(MAX_LANES)) };
    lanes
}
