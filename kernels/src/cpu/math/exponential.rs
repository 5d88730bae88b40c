//! Exponentials, logarithms and the hyperbolic functions.

use std::f64::consts::{LOG2_E, LOG10_E, SQRT_2};

use super::{Fit, polynomial, within};
use crate::cpu::simd::{Floats, Four, Portable, Precision};

/// `(eʳ - 1 - r) / r²` for `|r| ≤ ln 2 / 2`.
#[rustfmt::skip]
pub(super) const EXP: Fit<5, 11> = (
    [0.5, 0.16666543, 0.04166628, 0.008366602, 0.001394648],
    [
        0.5, 0.1666666666666667, 0.04166666666666667, 0.008333333333326084, 0.0013888888888883711,
        0.0001984126987500228, 2.480158732567746e-05, 2.755725517000089e-06, 2.755727347871858e-07,
        2.5105312729622103e-08, 2.09147553258932e-09,
    ],
);
/// `2 (atanh s - s) / s³` in powers of `s²`, for `|s| ≤ 3 - 2√2`.
#[rustfmt::skip]
pub(super) const ATANH: Fit<4, 8> = (
    [0.6666667, 0.40000123, 0.28550816, 0.23330583],
    [
        0.6666666666666666, 0.4000000000000088, 0.2857142857080323, 0.2222222239180047, 0.18181795630884753,
        0.15386240205813478, 0.13268759668560612, 0.13086767009948175,
    ],
);

/// ln 2, split so that its product with an exponent is exact in the first part.
#[inline(always)]
#[allow(clippy::approx_constant, reason = "it is only the first part")]
pub(super) const fn ln_2<T: Precision>() -> [f64; 2] {
    if T::IS_SINGLE { [355.0 / 512.0, -2.1219444e-4] } else { [0.6931471805592082, 7.371002565167799e-13] }
}

/// The greatest whole `x` for which `eˣ` and `e⁻ˣ` are both normal.
#[inline(always)]
pub(super) fn normal_range<T: Precision, V: Floats<T>>(like: V) -> V {
    like.either(87.0, 708.0)
}

/// The `n` and `q` with `eˣ = 2ⁿ (1 + q)`.
#[inline(always)]
fn reduce<T: Precision, V: Floats<T>>(x: V) -> (V, V) {
    let (n, [high, low]) = ((x * x.of(LOG2_E)).round(), ln_2::<T>());
    let r = n.mul_add(x.of(-low), n.mul_add(x.of(-high), x));
    (n, polynomial(r, EXP).mul_add(r * r, r))
}

/// Within 2 ULP.
#[inline(always)]
pub(crate) fn exp<T: Precision, V: Floats<T>>(x: V) -> V {
    let (zero, least) = (x.of(0.0), x.either(-104.0, -746.0));
    // Lanes that would underflow compute e⁰ instead, since an underflow stalls some processors.
    let (n, q) = reduce(x.if_less(least, zero, x.either(89.0, 710.0).min(x)));
    x.if_less(least, zero, (q + x.of(1.0)).scale_far(n))
}

/// `eˣ` for an `x` that is at most the [`normal_range`]. Results too small to be normal may be 0.
#[inline(always)]
pub(super) fn decay<T: Precision, V: Floats<T>>(x: V) -> V {
    let least = x.of(0.0) - normal_range(x);
    let (n, q) = reduce(least.max(x));
    x.if_less(least, x.of(0.0), (q + x.of(1.0)).scale(n))
}

/// What a softmax needs of a vector of either precision.
pub(crate) trait Exponential: Sized {
    /// As [`decay`].
    fn decay(self) -> Self;

    /// The same, interleaved.
    fn decay_four(four: Four<Self>) -> Four<Self>;

    fn ln(self) -> Self;
}

macro_rules! exponential {
    ($T:ty: [$($generics:tt)*] $V:ty) => {
        impl<$($generics)*> Exponential for $V {
            #[inline(always)]
            fn decay(self) -> Self {
                decay::<$T, _>(self)
            }

            #[inline(always)]
            fn decay_four(four: Four<Self>) -> Four<Self> {
                decay::<$T, _>(four)
            }

            #[inline(always)]
            fn ln(self) -> Self {
                ln::<$T, _>(self)
            }
        }
    };
}
exponential!(f32: [V: Floats] V);
exponential!(f64: [const N: usize, const FUSES: bool] Portable<f64, N, FUSES>);
#[cfg(target_arch = "x86_64")]
exponential!(f64: [] crate::cpu::simd::x86::F64x4);
#[cfg(target_arch = "x86_64")]
exponential!(f64: [] crate::cpu::simd::x86::F64x8);

impl<V: Exponential> Four<V> {
    /// As [`Exponential::decay`], in either precision.
    #[inline(always)]
    pub(crate) fn decay(self) -> Self {
        V::decay_four(self)
    }
}

/// `eˣ - 1` within the [`normal_range`].
#[inline(always)]
pub(super) fn expm1_near<T: Precision, V: Floats<T>>(x: V) -> V {
    let (n, q) = reduce(x);
    let power = x.of(1.0).scale(n);
    power.mul_add(q, power - x.of(1.0))
}

/// Within 3 ULP.
#[inline(always)]
pub(crate) fn expm1<T: Precision, V: Floats<T>>(x: V) -> V {
    let (n, q) = reduce(x.either(89.0, 710.0).min(x.of(-40.0).max(x)));
    // Half of the result is found, since 2ⁿ can overflow where the result does not.
    let power = x.of(1.0).scale(n - x.of(1.0));
    let half = power.mul_add(q, power - x.of(0.5));
    n.if_equal(x.of(0.0), q, half + half).copy_sign(x)
}

/// The `n` and `f` with `x = 2ⁿ (1 + f)` and `1 + f` within a factor √2 of 1, for a positive normal `x`.
#[inline(always)]
pub(super) fn split<T: Precision, V: Floats<T>>(x: V) -> (V, V) {
    let (one, root) = (x.of(1.0), x.of(SQRT_2));
    let fraction = x.blend_bits((1 << T::FRACTION_BITS) - 1, one);
    let n = x.exponent() + root.if_less(fraction, one, x.of(0.0));
    (n, root.if_less(fraction, fraction * x.of(0.5), fraction) - one)
}

/// For any `x = 2ⁿ (1 + f)`: `n`, `f` and `ln(1 + f) - f`, which mean nothing unless `x` is positive and finite.
#[inline(always)]
fn logarithm_parts<T: Precision, V: Floats<T>>(x: V) -> [V; 3] {
    let lift = x.if_less(x.of(T::LEAST_NORMAL), x.of(60.0), x.of(0.0));
    let (n, f) = split(x.scale(lift));
    // ln(1 + f) = 2 atanh(s), arranged so that the leading term, f, is exact.
    let s = f / (f + x.of(2.0));
    [n - lift, f, s * polynomial(s * s, ATANH).mul_add(s * s, x.of(0.0) - f)]
}

/// `finite` where `x` is positive and finite, and what any logarithm is elsewhere.
#[inline(always)]
fn logarithm<T: Precision, V: Floats<T>>(x: V, finite: V) -> V {
    let (zero, infinity) = (x.of(0.0), x.of(f64::INFINITY));
    zero.if_less(x, x.if_less(infinity, finite, x), x.if_equal(zero, zero - infinity, x.of(f64::NAN)))
}

/// Within 2 ULP.
#[inline(always)]
pub(crate) fn ln<T: Precision, V: Floats<T>>(x: V) -> V {
    let ([n, f, rest], [high, low]) = (logarithm_parts(x), ln_2::<T>());
    logarithm(x, n.mul_add(x.of(high), n.mul_add(x.of(low), rest) + f))
}

/// Within 3 ULP, and exact for a power of two.
#[inline(always)]
pub(crate) fn log2<T: Precision, V: Floats<T>>(x: V) -> V {
    let [n, f, rest] = logarithm_parts(x);
    logarithm(x, (f + rest).mul_add(x.of(LOG2_E), n))
}

/// Within 3 ULP, and exact for a power of ten.
#[inline(always)]
pub(crate) fn log10<T: Precision, V: Floats<T>>(x: V) -> V {
    let [n, f, rest] = logarithm_parts(x);
    // log₁₀ 2, split as in `ln_2`.
    let high = x.either(1233.0 / 4096.0, 330_985_980_541.0 / (1u64 << 40) as f64);
    let low = x.either(4.605038981195214e-6, 8.241712586023572e-13);
    logarithm(x, n.mul_add(high, (f + rest).mul_add(x.of(LOG10_E), n * low)))
}

/// Within 3 ULP.
#[inline(always)]
pub(crate) fn ln_1p<T: Precision, V: Floats<T>>(x: V) -> V {
    let one = x.of(1.0);
    let rounded = one + x;
    // What the rounding lost, to first order. It is NaN only where the logarithm is not finite.
    let lost = (x - (rounded - one)) / rounded;
    (ln(rounded) + lost.if_equal(lost, lost, x.of(0.0))).copy_sign(x)
}

/// Within 3 ULP.
#[inline(always)]
pub(crate) fn tanh<T: Precision, V: Floats<T>>(x: V) -> V {
    let size = x.either(10.0, 20.0).min(x.abs());
    let grown = expm1_near(size + size);
    (grown / (grown + x.of(2.0))).copy_sign(x)
}

/// Within 3 ULP. It gives up close to overflow.
#[inline(always)]
pub(crate) fn sinh<T: Precision, V: Floats<T>>(x: V) -> V {
    let grown = expm1_near(x.abs());
    within(x.abs(), normal_range(x), ((grown + grown / (grown + x.of(1.0))) * x.of(0.5)).copy_sign(x))
}

/// Within 3 ULP. It gives up close to overflow.
#[inline(always)]
pub(crate) fn cosh<T: Precision, V: Floats<T>>(x: V) -> V {
    let (n, q) = reduce(x.abs());
    let grown = (q + x.of(1.0)).scale(n);
    within(x.abs(), normal_range(x), grown.mul_add(x.of(0.5), x.of(0.5) / grown))
}
