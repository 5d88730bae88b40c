//! Keeping sums of squares within the range of their type.

use super::number::Number;
use crate::DType;

/// As [`Unary::UnitScale`](crate::Unary::UnitScale).
#[inline]
pub(crate) fn unit_scale<T: Number>(x: T) -> T {
    const EXPONENT: u64 = 0x7ff << 52;
    let least = if T::HELD == DType::F64 { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE.into() };
    T::of(f64::from_bits(x.to_f64().to_bits() & EXPONENT).clamp(least, least.recip()).recip())
}
