//! Functions of single numbers that the standard library lacks.

pub(crate) fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

/// `x * gate`. The least finite number stands in for -∞, whose product with its gate of 0 would be NaN.
pub(crate) fn gated(x: f64, gate: f64) -> f64 {
    x.max(f64::MIN) * gate
}

pub(crate) fn whole_power(mut base: i64, exponent: i64) -> i64 {
    if exponent < 0 && base.unsigned_abs() != 1 {
        return 0;
    }
    let (mut result, mut bits) = (1i64, exponent.unsigned_abs());
    while bits > 0 {
        if bits & 1 == 1 {
            result = result.wrapping_mul(base);
        }
        (base, bits) = (base.wrapping_mul(base), bits >> 1);
    }
    result
}
