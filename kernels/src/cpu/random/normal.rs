//! Box and Muller's transform.
//!
//! A seed's samples are defined by `libm`, which unlike the system's library rounds the same way everywhere. The
//! logarithm and the cosine here take its steps one for one, but without branches, so that they run in vectors and
//! give the same bits. Their method and coefficients are those of Sun's fdlibm.

use std::f64::consts::{LN_2, TAU};
use std::mem::MaybeUninit;
use std::slice::from_raw_parts;

use super::{BLOCK, fraction, small};
use crate::cpu::simd::{Floats, each_group, vectorize};

#[inline(always)]
fn above_zero(radius: u64) -> f64 {
    fraction(radius) + f64::EPSILON / 2.0
}

#[cold]
fn defined(radius: u64, angle: u64) -> f64 {
    (-2.0 * libm::log(above_zero(radius))).sqrt() * libm::cos(TAU * fraction(angle))
}

/// As [`transform`] for up to a [`BLOCK`], rounded to `f32`. Short polynomials bound each sample closely, and the few
/// whose bounds round differently are computed in full.
pub(super) fn transform_rounded(samples: &mut [f32], radii: &[u64], angles: &[u64]) {
    /// -4 atanh(s) / s, in powers of s², to within 2⁻³⁷ of itself.
    const LOG: [f64; 5] = [
        -4.000000000016724,
        -1.333333304940679,
        -0.8000076953774886,
        -0.5707008956052527,
        -0.47232964593352395,
    ];
    /// sin(2πt) / t, in powers of t², to within 2⁻⁴³ of itself.
    const SIN: [f64; 7] = [
        6.283185307179272,
        -41.341702239905,
        81.60524914926594,
        -76.7058475611515,
        42.05813541689088,
        -15.081491095679151,
        3.665897914341518,
    ];
    /// A sample's bounds allow for both polynomials, and for the rounding of the angle.
    const SLACK: [f64; 2] = [1.0 / (1u64 << 36) as f64, 1.0 / (1u64 << 45) as f64];
    let mut room = MaybeUninit::<[[f64; BLOCK]; 3]>::uninit();
    let [powers, excesses, turns] =
        [0, 1, 2].map(|at| room.as_mut_ptr().cast::<f64>().wrapping_add(at * BLOCK));
    let (len, rounded) = (samples.len().min(BLOCK), &mut *samples);
    let (radii, angles) = (&radii[..len], &angles[..len]);
    // SAFETY: each of the three buffers holds `len`, and is written before it is read.
    let any_unsure = unsafe {
        vectorize!(f64, |zero| {
            for at in 0..len {
                (*powers.add(at), *excesses.add(at)) = reduce(above_zero(radii[at]));
                // The cosine of a turn is the sine of this one, which is at most a quarter.
                *turns.add(at) = (f64::from_bits(1f64.to_bits() | angles[at] >> 12) - 1.5).abs() - 0.25;
            }
            each_group!(zero, zero.chains(), len, |at, n| {
                let f = zero.load(excesses.add(at), n);
                let s = (f / (f + zero.splat(2.0))).abreast();
                let whole = zero.load(powers.add(at), n) * zero.splat(-2.0 * LN_2);
                polynomial(s * s, LOG).mul_add(s, whole).store(powers.add(at), n);
            });
            each_group!(zero, zero.chains(), len, |at, n| {
                let t = zero.load(turns.add(at), n);
                let cosine = polynomial(t * t, SIN) * t;
                (cosine * zero.load(powers.add(at), n).sqrt()).store(turns.add(at), n);
            });
            let mut unsure = 0;
            for (sample, &near) in rounded.iter_mut().zip(from_raw_parts(turns, len)) {
                let slack = near.abs() * SLACK[0] + SLACK[1];
                let (low, high) = (((near - slack) as f32).to_bits(), ((near + slack) as f32).to_bits());
                // All ones, which is NaN, marks a sample that is not sure.
                let mark = u32::from(low != high).wrapping_neg();
                (*sample, unsure) = (f32::from_bits(low | mark), unsure | mark);
            }
            unsure != 0
        })
    };
    if any_unsure {
        for ((sample, &radius), &angle) in samples.iter_mut().zip(radii).zip(angles) {
            if sample.is_nan() {
                *sample = defined(radius, angle) as f32;
            }
        }
    }
}

#[inline(always)]
fn polynomial<V: Floats<f64>, const N: usize>(x: V, coefficients: [f64; N]) -> V {
    let mut sum = x.splat(coefficients[N - 1]);
    for at in (0..N - 1).rev() {
        sum = sum.mul_add(x, x.splat(coefficients[at])).abreast();
    }
    sum
}

/// One sample for each pair of a radius's and an angle's bits.
pub(super) fn transform(samples: &mut [f64], radii: &[u64], angles: &[u64]) {
    let careful = &mut *samples;
    // SAFETY: the loops are safe code.
    let any_awkward = unsafe {
        vectorize!(f32, |_zero| {
            // Short loops let the processor overlap the long chains of several vectors.
            for (sample, &radius) in careful.iter_mut().zip(radii) {
                *sample = -2.0 * log(above_zero(radius));
            }
            let mut any_awkward = false;
            for (sample, &angle) in careful.iter_mut().zip(angles) {
                *sample = sample.sqrt() * cos(angle);
                any_awkward |= is_awkward(angle);
            }
            any_awkward
        })
    };
    if any_awkward {
        for ((sample, &radius), &angle) in samples.iter_mut().zip(radii).zip(angles) {
            if is_awkward(angle) {
                *sample = defined(radius, angle);
            }
        }
    }
}

/// Whether the angle is within 2⁻¹⁹ turns of a multiple of an eighth, where `libm` may take other steps than [`cos`].
#[inline(always)]
fn is_awkward(angle: u64) -> bool {
    (angle.wrapping_add(1 << 45) << 3) >> 49 == 0
}

/// `c[0] + x * (c[1] + ..)`, with each step rounded.
#[inline(always)]
fn horner<const N: usize>(x: f64, coefficients: [u64; N]) -> f64 {
    let mut sum = f64::from_bits(coefficients[N - 1]);
    for at in (0..N - 1).rev() {
        sum = f64::from_bits(coefficients[at]) + x * sum;
    }
    sum
}

/// A positive normal number as 2ᵏ (1 + f), where 1 + f lies between √½ and √2.
#[inline(always)]
fn reduce(x: f64) -> (f64, f64) {
    const ROOT_OF_HALF: u64 = 0x3FE6_A09E << 32;
    let bits = x.to_bits() + (1f64.to_bits() - ROOT_OF_HALF);
    (small(bits >> 52) - 1023.0, f64::from_bits((bits & (u64::MAX >> 12)) + ROOT_OF_HALF) - 1.0)
}

/// For a positive normal number.
#[inline(always)]
fn log(x: f64) -> f64 {
    const LN_2: [f64; 2] = [f64::from_bits(0x3FE6_2E42_FEE0_0000), f64::from_bits(0x3DEA_39EF_3579_3C76)];
    const ODD: [u64; 4] =
        [0x3FE5_5555_5555_5593, 0x3FD2_4924_9422_9359, 0x3FC7_4664_96CB_03DE, 0x3FC2_F112_DF3E_5244];
    const EVEN: [u64; 3] = [0x3FD9_9999_9997_FA04, 0x3FCC_71C5_1D8E_78AF, 0x3FC3_9A09_D078_C69F];
    let (k, f) = reduce(x);
    let (half_square, s) = (0.5 * f * f, f / (2.0 + f));
    let z = s * s;
    let w = z * z;
    let r = z * horner(w, ODD) + w * horner(w, EVEN);
    s * (half_square + r) + k * LN_2[1] - half_square + f + k * LN_2[0]
}

/// The cosine of the [`fraction`] of a turn that these bits give, unless it [is awkward](is_awkward).
#[inline(always)]
fn cos(angle: u64) -> f64 {
    const QUARTER: [f64; 2] = [f64::from_bits(0x3FF9_21FB_5440_0000), f64::from_bits(0x3DD0_B461_1A62_6331)];
    const COS_LOW: [u64; 3] = [0x3FA5_5555_5555_554C, 0xBF56_C16C_16C1_5177, 0x3EFA_01A0_19CB_1590];
    const COS_HIGH: [u64; 3] = [0xBE92_7E4F_809C_52AD, 0x3E21_EE9E_BDB4_B1C4, 0xBDA8_FAE9_BE88_38D4];
    const SIN_FIRST: f64 = f64::from_bits(0xBFC5_5555_5555_5549);
    const SIN_LOW: [u64; 3] = [0x3F81_1111_1110_F8A6, 0xBF2A_01A0_19C1_61D5, 0x3EC7_1DE3_57B1_FE7D];
    const SIN_HIGH: [u64; 2] = [0xBE5A_E5E6_8A2B_9CEB, 0x3DE5_D93A_5ACF_D57C];
    // The angle is this many quarter turns, and x + tail more.
    let quarters = ((angle >> 61) + 1) >> 1;
    let (rough, correction) =
        (TAU * fraction(angle) - small(quarters) * QUARTER[0], small(quarters) * QUARTER[1]);
    let x = rough - correction;
    let tail = (rough - x) - correction;
    let z = x * x;
    let (w, cube, half) = (z * z, z * x, 0.5 * z);
    let cosine = {
        let (r, most) = (z * horner(z, COS_LOW) + w * w * horner(z, COS_HIGH), 1.0 - half);
        most + (((1.0 - most) - half) + (z * r - x * tail))
    };
    let sine = {
        let r = horner(z, SIN_LOW) + z * w * horner(z, SIN_HIGH);
        x - ((z * (0.5 * tail - cube * r) - tail) - cube * SIN_FIRST)
    };
    let size = if quarters & 1 == 0 { cosine } else { sine };
    f64::from_bits(size.to_bits() ^ (((quarters + 1) & 2) << 62))
}
