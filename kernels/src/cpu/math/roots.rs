//! The cube root, and the inverse hyperbolic functions.

use std::f64::consts::LN_2;

use super::{Fit, horner, ln_1p, polynomial};
use crate::cpu::simd::{Floats, Precision};

/// A first guess at `∛m` for `1 ≤ m ≤ 2`.
const CUBE_ROOT: Fit<3, 5> = (
    [0.62568723, 0.43356059, -0.058361721],
    [0.50924813, 0.71174239, -0.29395412, 0.083079035, -0.010102212],
);
/// `∛2ʳ` for an `r` of -1, 0 or 1.
const ROOT_OF_TWO: [f64; 3] = [1.0, 0.2331102619553867, 0.026810787939486547];
/// The series of `(∛(1 + t) - 1) / t`.
const BINOMIAL: [f64; 4] = [1.0 / 3.0, -1.0 / 9.0, 5.0 / 81.0, -10.0 / 243.0];

/// Within 1 ULP, and exact for a cube.
#[inline(always)]
pub(crate) fn cbrt<T: Precision, V: Floats<T>>(x: V) -> V {
    let (size, zero) = (x.abs(), x.of(0.0));
    let lift = size.if_less(x.of(T::LEAST_NORMAL), x.of(60.0), zero);
    let normal = size.scale(lift);
    // The size is `fraction` times 2 to the power of `3 * third + rest`.
    let (fraction, n) = (normal.blend_bits((1 << T::FRACTION_BITS) - 1, x.of(1.0)), normal.exponent() - lift);
    let third = (n * x.of(1.0 / 3.0)).round();
    let rest = third.mul_add(x.of(-3.0), n);
    // A guess with a third of the type's digits has an exact cube, so only the last sum rounds by much.
    let digits = u64::MAX << (T::FRACTION_BITS + 1 - (T::FRACTION_BITS + 1) / 3);
    let guess = (polynomial(fraction, CUBE_ROOT) * horner(rest, ROOT_OF_TWO)).blend_bits(digits, zero);
    let cube = guess * guess * guess;
    let excess = (fraction.scale(rest) - cube) / cube;
    let root = horner(excess, BINOMIAL).mul_add(excess * guess, guess).scale(third).copy_sign(x);
    zero.if_less(size, size.if_less(x.of(f64::INFINITY), root, x), x)
}

/// `ln(1 + near)`, or `ln(2 * size)` for a size beside which 1 is lost in either precision, and whose square may overflow.
#[inline(always)]
fn ln_1p_unless_far<T: Precision, V: Floats<T>>(near: V, size: V) -> V {
    let far = size.of(1e18);
    ln_1p(far.if_less(size, size, near)) + far.if_less(size, size.of(LN_2), size.of(0.0))
}

/// Within 3 ULP.
#[inline(always)]
pub(crate) fn asinh<T: Precision, V: Floats<T>>(x: V) -> V {
    let (size, square, one) = (x.abs(), x * x, x.of(1.0));
    ln_1p_unless_far(size + square / ((square + one).sqrt() + one), size).copy_sign(x)
}

/// Within 4 ULP.
#[inline(always)]
pub(crate) fn acosh<T: Precision, V: Floats<T>>(x: V) -> V {
    let one = x.of(1.0);
    x.if_less(one, x.of(f64::NAN), ln_1p_unless_far(x - one + ((x - one) * (x + one)).sqrt(), x))
}

/// Within 3 ULP.
#[inline(always)]
pub(crate) fn atanh<T: Precision, V: Floats<T>>(x: V) -> V {
    let size = x.abs();
    (ln_1p((size + size) / (x.of(1.0) - size)) * x.of(0.5)).copy_sign(x)
}
