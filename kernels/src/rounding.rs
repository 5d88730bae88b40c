//! Rounding to half precision once, although the way there leads through `f32`.
//!
//! Rounding to nearest twice goes wrong when the first result lands on a midpoint of the second type. Rounding to odd
//! never lands on one, if it keeps two more bits than that type has. `elements.cuh` does the same.

use half::{bf16, f16};

use crate::{DType, Element, Scalar};

/// Clears the low `count` bits, and sets the next one if any of them was set.
#[inline]
const fn to_odd(bits: u64, count: u32) -> u64 {
    let low = (1 << count) - 1;
    (bits | ((bits & low) + low)) & !low
}

/// A number that is on its way to `f16` or `bf16`.
pub(crate) trait BeforeHalf {
    /// An `f32` that rounds to either type as this number does.
    fn before_half(self) -> f32;
}

impl BeforeHalf for f64 {
    /// It keeps 13 bits, which are few enough to be exact in `f32` even among the subnormals of `bf16`.
    #[inline]
    fn before_half(self) -> f32 {
        Self::from_bits(to_odd(self.to_bits(), 40)) as f32
    }
}

impl BeforeHalf for i64 {
    #[inline]
    fn before_half(self) -> f32 {
        let fits = self.unsigned_abs() >> f64::MANTISSA_DIGITS == 0;
        let exact = if fits { self } else { to_odd(self.cast_unsigned(), 11).cast_signed() };
        (exact as f64).before_half()
    }
}

impl BeforeHalf for i32 {
    #[inline]
    fn before_half(self) -> f32 {
        f64::from(self).before_half()
    }
}

impl BeforeHalf for u8 {
    #[inline]
    fn before_half(self) -> f32 {
        self.into()
    }
}

/// The `f32` that stands for a constant of type `dtype` in a program. It is the nearest one, or its neighbour if storing
/// the nearest as `dtype` would not give the constant's own rounding.
pub(crate) fn constant(value: Scalar, dtype: DType) -> f32 {
    fn stored_as<E: Element>(value: Scalar) -> f32 {
        let nearest = f32::from_scalar(value);
        match E::from_scalar(value).partial_cmp(&E::from_scalar(nearest.to_scalar())) {
            Some(std::cmp::Ordering::Greater) => nearest.next_up(),
            Some(std::cmp::Ordering::Less) => nearest.next_down(),
            _ => nearest,
        }
    }
    match dtype {
        DType::F16 => stored_as::<f16>(value),
        DType::BF16 => stored_as::<bf16>(value),
        _ => f32::from_scalar(value),
    }
}
