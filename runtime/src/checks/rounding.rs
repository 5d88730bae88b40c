//! How far two results may differ by rounding alone.

use crate::DType;
use crate::autograd::wide;

/// Infinite if just one of the two is NaN.
pub(super) fn distance(a: f64, b: f64) -> f64 {
    match (a.is_nan(), b.is_nan()) {
        (false, false) if a != b => (a - b).abs(),
        (a, b) if a != b => f64::INFINITY,
        _ => 0.0,
    }
}

/// The size against which an element's rounding is measured.
pub(super) fn size(element: f64, typical: f64) -> f64 {
    if element.is_finite() { element.abs().max(typical) } else { typical }
}

pub(super) fn epsilon(dtype: DType) -> f64 {
    match dtype {
        DType::F16 => half::f16::EPSILON.into(),
        DType::BF16 => half::bf16::EPSILON.into(),
        DType::F32 => f32::EPSILON.into(),
        DType::F64 => f64::EPSILON,
        _ => 0.0,
    }
}

/// The relative error that rounding can build up beside values `gain` times the usual. Half precision computes in `f32`.
pub(super) fn noise(dtype: DType, gain: f64) -> f64 {
    2.0 * epsilon(dtype) + (64.0 + 16.0 * gain) * epsilon(wide(dtype))
}
