//! The circular functions and their inverses.

use std::f64::consts::{FRAC_2_PI, SQRT_2};

use super::{Fit, polynomial, within};
use crate::cpu::simd::{Floats, Precision};

/// `(sin r - r) / r³` in powers of `r²`, for `|r| ≤ π/4`, and a tenth more in `f32`.
#[rustfmt::skip]
const SIN: Fit<4, 6> = (
    [-0.16666667, 0.008333331, -0.0001983954, 2.7185797e-06],
    [
        -0.16666666666666666, 0.008333333333330925, -0.00019841269836722418, 2.755731608381636e-06,
        -2.5051127944014188e-08, 1.5917848524808262e-10,
    ],
);
/// `(cos r - 1) / r²`, likewise.
#[rustfmt::skip]
const COS: Fit<4, 7> = (
    [-0.5, 0.041666664, -0.0013888032, 2.4495015e-05],
    [
        -0.5, 0.041666666666666664, -0.0013888888888887382, 2.480158729874307e-05, -2.7557317260008837e-07,
        2.0876143827993133e-09, -1.1382456778061306e-11,
    ],
);
/// `(atan t - t) / t³` in powers of `t²`, for `|t| ≤ √2 - 1`.
#[rustfmt::skip]
const ATAN: Fit<5, 11> = (
    [-0.3333333, 0.19999538, -0.14263897, 0.107430995, -0.06449835],
    [
        -0.3333333333333333, 0.1999999999999548, -0.14285714284657894, 0.11111111014561013, -0.09090904549884611,
        0.07692182535116648, -0.06664502215671447, 0.058580687568615106, -0.05085030492810941, 0.03921955253255129,
        -0.019162068915902577,
    ],
);
/// `(asin s - s) / s³` in powers of `s²`, for `|s| ≤ 1/2`.
#[rustfmt::skip]
const ASIN: Fit<5, 13> = (
    [0.16666673, 0.07498855, 0.04500138, 0.026554542, 0.038085025],
    [
        0.16666666666666669, 0.07499999999998433, 0.04464285714635543, 0.030381944138531247, 0.02237217294214989,
        0.017352392720869973, 0.013971212973552933, 0.011479177415184906, 0.01032281435018578, 0.005457506718640358,
        0.01740087944269402, -0.014851887071247204, 0.028757851367421566,
    ],
);

/// π/2 as a sum, each part of which is what the type loses of those before it.
#[inline(always)]
const fn right_angle<T: Precision>() -> [f64; 3] {
    let first = std::f64::consts::FRAC_PI_2;
    if T::IS_SINGLE {
        [first, -4.371139e-8, -1.7151245e-15]
    } else {
        [first, 6.123233995736766e-17, -1.4973849048591698e-33]
    }
}

/// `turns` right angles plus `rest`.
#[inline(always)]
fn turned<T: Precision, V: Floats<T>>(turns: V, rest: V) -> V {
    let [high, low, _] = right_angle::<T>();
    turns.mul_add(rest.of(high), turns.mul_add(rest.of(low), rest))
}

/// The nearest number of right angles to `|x|`, and the sine and the cosine of the rest. It gives up on an angle of
/// over a million, and on any over π/4 without a fused multiply-add.
#[inline(always)]
fn reduce<T: Precision, V: Floats<T>>(x: V) -> [V; 3] {
    let size = within(x.abs(), x.of(if V::FUSES { 1e6 } else { 0.78 }), x.abs());
    let (n, [a, b, c]) = ((size * x.of(FRAC_2_PI)).round(), right_angle::<T>());
    let r = n.mul_add(x.of(-c), n.mul_add(x.of(-b), n.mul_add(x.of(-a), size)));
    let square = r * r;
    [n, polynomial(square, SIN).mul_add(square * r, r), polynomial(square, COS).mul_add(square, x.of(1.0))]
}

/// The sine of `n` right angles and a rest that has this sine and cosine.
#[inline(always)]
fn sine_of<T: Precision, V: Floats<T>>([n, sine, cosine]: [V; 3]) -> V {
    // The quadrant is -1, 0, 1 or 2.
    let quadrant = n.mul_add(n.of(0.25), n.of(-0.125)).round().mul_add(n.of(-4.0), n);
    let sign = (quadrant - n.of(0.5)).abs().mul_add(n.of(-2.0), n.of(2.0));
    quadrant.abs().if_equal(n.of(1.0), cosine, sine) * sign
}

/// Within 2 ULP. It gives up as [`reduce`] does.
#[inline(always)]
pub(crate) fn sin<T: Precision, V: Floats<T>>(x: V) -> V {
    sine_of(reduce(x)) * x.of(1.0).copy_sign(x)
}

/// Within 2 ULP. It gives up as [`reduce`] does.
#[inline(always)]
pub(crate) fn cos<T: Precision, V: Floats<T>>(x: V) -> V {
    let [n, sine, cosine] = reduce(x);
    sine_of([n + x.of(1.0), sine, cosine])
}

/// Within 4 ULP. It gives up as [`reduce`] does.
#[inline(always)]
pub(crate) fn tan<T: Precision, V: Floats<T>>(x: V) -> V {
    let [n, sine, cosine] = reduce(x);
    let (half, whole) = (n * x.of(0.5), (n * x.of(0.5)).round());
    half.if_equal(whole, sine, cosine) / half.if_equal(whole, cosine, x.of(0.0) - sine)
        * x.of(1.0).copy_sign(x)
}

/// The angle of the point `(across, up)`, neither of which is negative, as right angles and a rest.
#[inline(always)]
fn slope<T: Precision, V: Floats<T>>(up: V, across: V) -> (V, V) {
    let (zero, half) = (up.of(0.0), up.of(0.5));
    let (low, high) = (up.if_less(across, up, across), up.if_less(across, across, up));
    // A steep ratio is measured from the diagonal.
    let limit = high * up.of(SQRT_2 - 1.0);
    let t = low.if_less(limit, low, low - high) / low.if_less(limit, high, low + high);
    let (turns, rest) = (low.if_less(limit, zero, half), polynomial(t * t, ATAN).mul_add(t * t * t, t));
    (up.if_less(across, turns, up.of(1.0) - turns), up.if_less(across, rest, zero - rest))
}

/// Within 3 ULP.
#[inline(always)]
pub(crate) fn atan<T: Precision, V: Floats<T>>(x: V) -> V {
    let (turns, rest) = slope(x.abs(), x.of(1.0));
    turned(turns, rest).copy_sign(x)
}

/// Within 3 ULP. It gives up unless the sum of the magnitudes is normal.
#[inline(always)]
pub(crate) fn atan2<T: Precision, V: Floats<T>>(y: V, x: V) -> V {
    let ((turns, rest), side) = (slope(y.abs(), x.abs()), x.of(1.0).copy_sign(x));
    let angle = turned(turns.mul_add(side, x.of(1.0) - side), rest * side);
    let size = x.abs() + y.abs();
    within(x.of(T::LEAST_NORMAL), size, within(size, x.of(T::GREATEST), angle.copy_sign(y)))
}

/// `asin |x|` as right angles and a rest.
#[inline(always)]
fn arc<T: Precision, V: Floats<T>>(x: V) -> (V, V) {
    let (size, half) = (x.abs(), x.of(0.5));
    // Past a half, asin x = π/2 - 2 asin √((1 - x) / 2).
    let square = size.if_less(half, x * x, size.mul_add(x.of(-0.5), half));
    let s = size.if_less(half, size, square.sqrt() * x.of(-2.0));
    (size.if_less(half, x.of(0.0), x.of(1.0)), polynomial(square, ASIN).mul_add(square * s, s))
}

/// Within 3 ULP.
#[inline(always)]
pub(crate) fn asin<T: Precision, V: Floats<T>>(x: V) -> V {
    let (turns, rest) = arc(x);
    turned(turns, rest).copy_sign(x)
}

/// Within 3 ULP.
#[inline(always)]
pub(crate) fn acos<T: Precision, V: Floats<T>>(x: V) -> V {
    let ((turns, rest), back) = (arc(x), x.of(0.0) - x.of(1.0).copy_sign(x));
    turned(turns.mul_add(back, x.of(1.0)), rest * back)
}
