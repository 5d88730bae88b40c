//! Powers and remainders, which need products that are exact. Without a fused multiply-add they give up everywhere.

use std::f64::consts::LOG2_E;

use super::exponential::{ATANH, EXP, ln_2, normal_range, split};
use super::{polynomial, within};
use crate::cpu::simd::{Floats, Precision};

/// As the first half of [`EXP`], but closer.
const FINE_EXP: [f64; 6] = [0.5, 0.16666667, 0.041666463, 0.0083333105, 0.0013933731, 0.0001989108];

/// `a + b` and what its rounding lost, if `a` is 0 or has the greater exponent.
#[inline(always)]
fn exact_sum<T: Precision, V: Floats<T>>(a: V, b: V) -> (V, V) {
    let sum = a + b;
    (sum, a - sum + b)
}

/// `ln x` as a sum of two, for a positive normal `x`.
#[inline(always)]
fn long_ln<T: Precision, V: Floats<T>>(x: V) -> (V, V) {
    let ((n, f), [high, low]) = (split(x), ln_2::<T>());
    let inverse = x.of(1.0) / (f + x.of(2.0));
    let s = f * inverse;
    let s_lost = (x.of(0.0) - s).mul_add(f, s.mul_add(x.of(-2.0), f)) * inverse;
    let square = s * s;
    let rest = polynomial(square, ATANH).mul_add(square * s, s_lost * square.mul_add(x.of(2.0), x.of(2.0)));
    let (sum, lost) = exact_sum(n * x.of(high), s + s);
    exact_sum(sum, n.mul_add(x.of(low), rest + lost))
}

/// Within 1 ULP, and 1 more for each 20 in the size of the result's logarithm. It gives up unless the result is normal
/// or the base is 0, and on a base that is subnormal.
#[inline(always)]
pub(crate) fn pow<T: Precision, V: Floats<T>>(x: V, y: V) -> V {
    let (zero, one, nan, [high, low]) = (x.of(0.0), x.of(1.0), x.of(f64::NAN), ln_2::<T>());
    if !V::FUSES {
        return nan;
    }
    let (ln, ln_lost) = long_ln(x.abs());
    let power = y * ln;
    let n = (power * x.of(LOG2_E)).round();
    let small = n.mul_add(x.of(-low), y.mul_add(ln_lost, y.mul_add(ln, zero - power)));
    let (r, r_lost) = exact_sum(n.mul_add(x.of(-high), power), small);
    let (first, lost) = exact_sum(one, r);
    let rest = polynomial(r, (FINE_EXP, EXP.1)).mul_add(r * r, r_lost.mul_add(first, lost));
    let size = within(power.abs(), normal_range(x), (first + rest).scale(n));
    let size = x.of(T::LEAST_NORMAL).if_at_most(x.abs(), within(x.abs(), x.of(f64::INFINITY), size), nan);
    let size = x.if_equal(zero, zero.if_less(y, zero, nan), size);
    // A whole power of a negative base has a sign, and any other is left to the exact way.
    let half = y * x.of(0.5);
    let sign = y.if_equal(y.nearest(), half.if_equal(half.nearest(), one, x.of(-1.0)), nan);
    one.copy_sign(x).if_less(zero, size * sign, size)
}

/// Exact. It gives up unless the quotient is well within the type's whole numbers.
#[inline(always)]
pub(crate) fn rem<T: Precision, V: Floats<T>>(a: V, b: V) -> V {
    let (zero, divisor) = (a.of(0.0), b.abs());
    let quotient = (a.abs() / divisor).nearest();
    let rest = (zero - quotient).mul_add(divisor, a.abs());
    let limit = a.of(if V::FUSES { (1u64 << (T::FRACTION_BITS - 1)) as f64 } else { 0.0 });
    within(quotient, limit, rest.if_less(zero, rest + divisor, rest).copy_sign(a))
}

/// As [`Unary::UnitScale`](crate::Unary::UnitScale).
#[inline(always)]
pub(crate) fn unit_scale<T: Precision, V: Floats<T>>(x: V) -> V {
    let power = x.blend_bits(T::of(f64::INFINITY).bits(), x.of(0.0));
    x.of(1.0) / power.max(x.of(T::LEAST_NORMAL)).min(x.of(T::LEAST_NORMAL.recip()))
}

/// A power of integers, which wraps. A negative one truncates, as a quotient does.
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
