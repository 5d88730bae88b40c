//! `f32` functions on vectors. `tests/kernels/accuracy.rs` holds each to the bound stated here.
//!
//! The polynomials are minimax fits, lowest power first. A ULP is the spacing of `f32` at the exact result.

use std::f32::consts::{LOG2_E, SQRT_2};

use super::simd::{Floats, Four};

/// ln 2, split so that its product with a small integer is exact in the first part.
const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
/// `(eʳ - 1 - r) / r²` for `|r| ≤ ln 2 / 2`.
const EXP: [f32; 5] = [0.5, 0.166_665_43, 0.041_666_28, 0.008_366_602, 0.001_394_648];
/// `2ʳ` for `|r| ≤ 1/2`.
#[allow(clippy::approx_constant, reason = "a fitted coefficient, not ln 2")]
const EXP2: [f32; 6] = [1.0, 0.693_147, 0.240_222_42, 0.055_507_336, 0.009_671_513, 0.001_326_472_5];
/// `log₂ Φ(-a)` for `0 ≤ a ≤ 6`, where Φ is the normal distribution function.
const TAIL: [f32; 9] = [
    -1.0,
    -1.151_110_6,
    -0.459_148_6,
    -0.052_703_88,
    0.007_389_096_5,
    -3.976_798_6e-4,
    -7.619_242e-5,
    1.626_204_2e-5,
    -9.401_169e-7,
];
/// `(r - 1) / a` for `a ≥ 0`, where `r⁻⁸ = 2 Φ(-a)`.
const ROOT: [f32; 8] = [
    9.9734455e-02,
    4.477552e-02,
    8.624843e-03,
    9.39614e-04,
    1.3900004e-04,
    8.7286644e-05,
    -1.4764216e-05,
    2.7788567e-06,
];
/// `erf(x) / x - 1` in powers of `x²`, for `|x| ≤ 1`.
const ERF: [f32; 6] =
    [0.128_379_12, -0.376_123_55, 0.112_804_115, -0.026_717_708, 0.004_924_789_5, -5.660_154e-4];

#[inline(always)]
fn polynomial<V: Floats, const N: usize>(x: V, coefficients: [f32; N]) -> V {
    let mut sum = x.splat(coefficients[N - 1]);
    for power in (0..N - 1).rev() {
        sum = sum.mul_add(x, x.splat(coefficients[power])).abreast();
    }
    sum
}

/// Limits `x` to a range, and keeps NaN.
#[inline(always)]
fn clamp<V: Floats>(x: V, low: f32, high: f32) -> V {
    x.splat(high).min(x.splat(low).max(x))
}

/// The `n` and `q` with `eˣ = 2ⁿ (1 + q)`.
#[inline(always)]
fn reduce<V: Floats>(x: V) -> (V, V) {
    let n = (x * x.splat(LOG2_E)).round();
    let r = n.mul_add(x.splat(-LN_2[1]), n.mul_add(x.splat(-LN_2[0]), x));
    (n, polynomial(r, EXP).mul_add(r * r, r))
}

/// Within 2 ULP.
#[inline(always)]
pub(crate) fn exp<V: Floats>(x: V) -> V {
    let (zero, least) = (x.splat(0.0), x.splat(-104.0));
    // Lanes that would underflow compute e⁰ instead, since an underflow stalls some processors.
    let (n, q) = reduce(x.if_less(least, zero, x.splat(89.0).min(x)));
    x.if_less(least, zero, (q + x.splat(1.0)).scale_far(n))
}

/// What a softmax needs of a vector of either precision.
pub(crate) trait Exponential: Sized {
    /// `eˣ` for `x ≤ 0`. Results too small to be normal may be 0.
    fn decay(self) -> Self;

    /// As [`decay`](Self::decay), interleaved.
    fn decay_four(four: Four<Self>) -> Four<Self>;

    fn ln(self) -> Self;
}

impl<V: Floats> Exponential for V {
    #[inline(always)]
    fn decay(self) -> Self {
        let least = self.splat(-87.0);
        let (n, q) = reduce(least.max(self));
        self.if_less(least, self.splat(0.0), (q + self.splat(1.0)).scale(n))
    }

    #[inline(always)]
    fn decay_four(four: Four<Self>) -> Four<Self> {
        Exponential::decay(four)
    }

    #[inline(always)]
    fn ln(self) -> Self {
        ln(self)
    }
}

impl<V: Exponential> Four<V> {
    /// As [`Exponential::decay`], in either precision.
    #[inline(always)]
    pub(crate) fn decay(self) -> Self {
        V::decay_four(self)
    }
}

/// `eˣ - 1` for `|x| ≤ 87`.
#[inline(always)]
fn expm1_near<V: Floats>(x: V) -> V {
    let (n, q) = reduce(x);
    let power = x.splat(1.0).scale(n);
    power.mul_add(q, power - x.splat(1.0))
}

/// Within 3 ULP.
#[inline(always)]
pub(crate) fn expm1<V: Floats>(x: V) -> V {
    x.if_less(x.splat(20.0), expm1_near(clamp(x, -20.0, 20.0)).copy_sign(x), exp(x))
}

/// Within 2 ULP.
#[inline(always)]
pub(crate) fn ln<V: Floats>(x: V) -> V {
    let (zero, one, infinity) = (x.splat(0.0), x.splat(1.0), x.splat(f32::INFINITY));
    let least = x.splat(f32::MIN_POSITIVE);
    let lift = x.if_less(least, x.splat(24.0), zero);
    let normal = x.scale(lift);
    let (fraction, root) = (normal.blend_bits((1 << 23) - 1, one), x.splat(SQRT_2));
    let n = normal.exponent() - lift + root.if_less(fraction, one, zero);
    let f = root.if_less(fraction, fraction * x.splat(0.5), fraction) - one;
    // ln(1 + f) = 2 atanh(s), arranged so that the leading term, f, is exact.
    let s = f / (f + x.splat(2.0));
    let series = polynomial(s * s, [2.0 / 3.0, 2.0 / 5.0, 2.0 / 7.0, 2.0 / 9.0]);
    let near = s.mul_add(series.mul_add(s * s, zero - f), n * x.splat(LN_2[1])) + f;
    let finite = x.if_less(infinity, n.mul_add(x.splat(LN_2[0]), near), x);
    zero.if_less(x, finite, x.if_equal(zero, zero - infinity, x.splat(f32::NAN)))
}

/// Within 3 ULP.
#[inline(always)]
pub(crate) fn ln_1p<V: Floats>(x: V) -> V {
    let one = x.splat(1.0);
    let rounded = one + x;
    // What the rounding lost, to first order. It is NaN only where the logarithm is not finite.
    let lost = (x - (rounded - one)) / rounded;
    (ln(rounded) + lost.if_equal(lost, lost, x.splat(0.0))).copy_sign(x)
}

/// Within 3 ULP.
#[inline(always)]
pub(crate) fn tanh<V: Floats>(x: V) -> V {
    let size = x.splat(10.0).min(x.abs());
    let grown = expm1_near(size + size);
    (grown / (grown + x.splat(2.0))).copy_sign(x)
}

/// Within 3 ULP. Results too small to be normal may be 0.
#[inline(always)]
pub(crate) fn sigmoid<V: Floats>(x: V) -> V {
    let (small, one) = (x.copy_sign(x.splat(-1.0)).decay(), x.splat(1.0));
    x.if_less(x.splat(0.0), small, one) / (one + small)
}

/// Within 4 ULP for `x ≥ -87`, and 0 below.
#[inline(always)]
pub(crate) fn silu<V: Floats>(x: V) -> V {
    above_infinity(x) * sigmoid(x)
}

/// The least finite number in place of -∞, whose product with a gate of 0 would be NaN.
#[inline(always)]
fn above_infinity<V: Floats>(x: V) -> V {
    x.splat(f32::MIN).max(x)
}

/// Within 4 ULP.
#[inline(always)]
pub(crate) fn softplus<V: Floats>(x: V) -> V {
    x.splat(0.0).max(x) + ln_1p(exp(x.copy_sign(x.splat(-1.0))))
}

/// `Φ(-a)` for `0 ≤ a ≤ 6`.
#[inline(always)]
fn normal_tail<V: Floats>(a: V) -> V {
    let power = polynomial(a, TAIL);
    let n = power.round();
    polynomial(power - n, EXP2).scale(n)
}

/// Within 3 ULP.
#[inline(always)]
pub(crate) fn erf<V: Floats>(x: V) -> V {
    let (size, one) = (x.splat(4.2).min(x.abs()), x.splat(1.0));
    let near = polynomial(size * size, ERF).mul_add(size, size);
    let far = normal_tail(size * x.splat(SQRT_2)).mul_add(x.splat(-2.0), one);
    size.if_less(one, near, far).copy_sign(x)
}

/// `x Φ(x)`, within 4 ULP or 2·10⁻⁷, whichever is more.
#[inline(always)]
pub(crate) fn gelu<V: Floats>(x: V) -> V {
    // max(x, 0) - |x| Φ(-|x|). Far out, the power overflows and the second term vanishes; the cap keeps an
    // infinity from giving ∞ / ∞.
    let size = x.splat(100.0).min(x.abs());
    let root = (size * polynomial(size, ROOT)).abreast();
    let square = root.mul_add(root + x.splat(2.0), x.splat(1.0)).abreast();
    let fourth = (square * square).abreast();
    (size / (fourth * fourth)).mul_add(x.splat(-0.5), x.splat(0.0).max(x))
}

/// The coefficients of `x` and `x³` under the sigmoid that equals GELU's tanh approximation.
pub(crate) const GELU_TANH: [f64; 2] = [1.595_769_121_605_730_7, 1.595_769_121_605_730_7 * 0.044_715];

/// Within 4 ULP or 2·10⁻⁷, whichever is more.
#[inline(always)]
pub(crate) fn gelu_tanh<V: Floats>(x: V) -> V {
    above_infinity(x) * sigmoid(x * polynomial(x * x, [GELU_TANH[0] as f32, GELU_TANH[1] as f32]))
}
