//! The error function, and the activations.

use std::f64::consts::SQRT_2;

use super::exponential::{ATANH, decay, expm1_near};
use super::{Fit, exp, horner, polynomial};
use crate::cpu::simd::{Floats, Precision};

/// `2ʳ` for `|r| ≤ 1/2`, in `f32`.
#[allow(clippy::approx_constant, reason = "a fitted coefficient, not ln 2")]
const EXP2: [f64; 6] = [1.0, 0.693147, 0.24022242, 0.055507336, 0.009671513, 0.0013264725];
/// `log₂ Φ(-a)` for `0 ≤ a ≤ 6`, in `f32`. Φ is the normal distribution function.
#[rustfmt::skip]
const LOG_TAIL: [f64; 9] = [
    -1.0, -1.1511106, -0.4591486, -0.05270388, 0.0073890965, -3.9767986e-4, -7.619242e-5, 1.6262042e-5, -9.401169e-7,
];
/// `(r - 1) / a` for `a ≥ 0`, where `r⁻⁸ = 2 Φ(-a)`, in `f32`.
#[rustfmt::skip]
const ROOT: [f64; 8] = [
    9.9734455e-2, 4.477552e-2, 8.624843e-3, 9.39614e-4, 1.3900004e-4, 8.7286644e-5, -1.4764216e-5, 2.7788567e-6,
];
/// `(a + 5) exp(a² / 2) Φ(-a)` in powers of `(a - 5) / (a + 5)`, for `0 ≤ a ≤ 39`, in `f64`.
#[rustfmt::skip]
const SCALED_TAIL: [f64; 23] = [
    0.769193049750063, -0.6653825028900567, 0.4953056159699764, -0.31353315667130455, 0.1650203661703847,
    -0.06911863870631016, 0.020795066799883178, -0.0029933767705085422, -0.0007978693984660701,
    0.0005448990647731298, -5.937572800991586e-05, -4.97628142705858e-05, 1.6681213742042063e-05,
    3.9809021578680414e-06, -2.76926709599743e-06, -3.366153681012471e-07, 4.331410356862585e-07,
    4.2274993740065346e-08, -6.594221662477223e-08, -9.31356099432606e-09, 7.66307180076004e-09,
    1.753048401408232e-09, -1.5877468827473365e-10,
];
/// `erf(x) / x - 1` in powers of `x²`, for `|x| ≤ 1`.
#[rustfmt::skip]
const ERF: Fit<6, 12> = (
    [0.12837912, -0.37612355, 0.112804115, -0.026717708, 0.0049247895, -5.660154e-4],
    [
        0.12837916709551256, -0.37612638903183543, 0.11283791670945006, -0.02686617064323777, 0.0052239776071164225,
        -0.0008548325975389692, 0.00012055294904839707, -1.492473690741966e-05, 1.6447424703317362e-06,
        -1.6208483801871705e-07, 1.3720064546777686e-08, -7.795898827002142e-10,
    ],
);
/// The coefficients of `x` and `x³` under the sigmoid that equals GELU's tanh approximation.
const GELU_TANH: [f64; 2] = [1.5957691216057307, 1.5957691216057307 * 0.044715];

/// Within 3 ULP. Results too small to be normal may be 0.
#[inline(always)]
pub(crate) fn sigmoid<T: Precision, V: Floats<T>>(x: V) -> V {
    let (small, one) = (decay(x.copy_sign(x.of(-1.0))), x.of(1.0));
    x.if_less(x.of(0.0), small, one) / (one + small)
}

/// Within 4 ULP where [`sigmoid`] is normal, and 0 below.
#[inline(always)]
pub(crate) fn silu<T: Precision, V: Floats<T>>(x: V) -> V {
    above_infinity(x) * sigmoid(x)
}

/// The least finite number in place of -∞, whose product with a gate of 0 would be NaN.
#[inline(always)]
fn above_infinity<T: Precision, V: Floats<T>>(x: V) -> V {
    x.of(-T::GREATEST).max(x)
}

/// Within 4 ULP.
#[inline(always)]
pub(crate) fn softplus<T: Precision, V: Floats<T>>(x: V) -> V {
    let (small, zero) = (exp(x.copy_sign(x.of(-1.0))), x.of(0.0));
    // 1 + small = 2ⁿ (1 + f), where `n` is 0 or 1, and `f` is within the range of the fit.
    let n = small.if_less(x.of(SQRT_2 - 1.0), zero, x.of(1.0));
    let f = n.if_equal(zero, small, small.mul_add(x.of(0.5), x.of(-0.5)));
    let s = f / (f + x.of(2.0));
    let near = s.mul_add(polynomial(s * s, ATANH).mul_add(s * s, zero - f), f);
    zero.max(x) + n.mul_add(x.of(std::f64::consts::LN_2), near)
}

/// `Φ(-a)` for `0 ≤ a ≤ 6` in `f32`, and up to 39 in `f64`.
#[inline(always)]
fn normal_tail<T: Precision, V: Floats<T>>(a: V) -> V {
    if T::IS_SINGLE {
        let power = horner(a, LOG_TAIL);
        let n = power.round();
        return horner(power - n, EXP2).scale(n);
    }
    // The exponential would magnify the rounding of a², so that is kept as an exact square and a small rest.
    let high = a.blend_bits(u64::MAX << 27, a.of(0.0));
    let rest = (high - a) * (high + a) * a.of(0.5);
    let bell = decay(high * high * a.of(-0.5)) * horner(rest, [1.0, 1.0, 0.5, 1.0 / 6.0]);
    let inverse = a.of(1.0) / (a + a.of(5.0));
    horner((a - a.of(5.0)) * inverse, SCALED_TAIL) * inverse * bell
}

/// Within 3 ULP.
#[inline(always)]
pub(crate) fn erf<T: Precision, V: Floats<T>>(x: V) -> V {
    let (size, one) = (x.either(4.2, 6.5).min(x.abs()), x.of(1.0));
    let near = polynomial(size * size, ERF).mul_add(size, size);
    let far = normal_tail(size * x.of(SQRT_2)).mul_add(x.of(-2.0), one);
    size.if_less(one, near, far).copy_sign(x)
}

/// `x Φ(x)`, which is `max(x, 0) - |x| Φ(-|x|)`. In `f32` it is within 4 ULP or 2·10⁻⁷, whichever is more, and in `f64`
/// within 8 ULP.
#[inline(always)]
pub(crate) fn gelu<T: Precision, V: Floats<T>>(x: V) -> V {
    // The cap keeps an infinity from giving NaN.
    let size = x.either(100.0, 39.0).min(x.abs());
    if !T::IS_SINGLE {
        return x.of(0.0).max(x) - size * normal_tail(size);
    }
    // Far out, the power overflows and the second term vanishes.
    let root = (size * horner(size, ROOT)).abreast();
    let square = root.mul_add(root + x.of(2.0), x.of(1.0)).abreast();
    let fourth = (square * square).abreast();
    (size / (fourth * fourth)).mul_add(x.of(-0.5), x.of(0.0).max(x))
}

/// Within 4 ULP, or 2 ULP of 1 if that is more.
#[inline(always)]
pub(crate) fn gelu_tanh<T: Precision, V: Floats<T>>(x: V) -> V {
    above_infinity(x) * sigmoid(x * horner(x * x, GELU_TANH))
}

/// Within 6 ULP where [`sigmoid`] is normal, and 0 below.
#[inline(always)]
pub(crate) fn mish<T: Precision, V: Floats<T>>(x: V) -> V {
    // tanh(ln(1 + e)) is ((1 + e)² - 1) / ((1 + e)² + 1), which rounds to 1 from the cap on.
    let (power, two) = (decay(x.of(20.0).min(x)), x.of(2.0));
    let grown = power * (power + two);
    above_infinity(x) * (grown / (grown + two))
}

/// Within 3 ULP.
#[inline(always)]
pub(crate) fn hard_swish<T: Precision, V: Floats<T>>(x: V) -> V {
    let raised = x.of(-3.0).max(x);
    // Six of these sixths round to 1 in either precision.
    raised * (x.of(6.0).min(raised + x.of(3.0)) * x.of(1.0 / 6.0))
}

/// Within 4 ULP.
#[inline(always)]
pub(crate) fn elu<T: Precision, V: Floats<T>>(x: V, alpha: V) -> V {
    let zero = x.of(0.0);
    x.if_less(zero, alpha * expm1_near(zero.min(x.of(-40.0).max(x))), x)
}
