//! Counter-based sampling, which gives the same values on any machine and thread count.

use std::f64::consts::TAU;

use super::grid::{Grid, transfer};
use super::parallel::split;
use super::simd::vectorize;
use super::walk::origin;
use crate::{Array, DType, Distribution, Result};

/// Philox 4x32-10 (Salmon and others, "Parallel random numbers: as easy as 1, 2, 3").
#[inline(always)]
fn philox(key: u64, counter: u64) -> [u64; 2] {
    let mut words = [counter as u32, (counter >> 32) as u32, 0, 0];
    let mut key = [key as u32, (key >> 32) as u32];
    for _ in 0..10 {
        let (a, b) = (u64::from(words[0]) * 0xD251_1F53, u64::from(words[2]) * 0xCD9E_8D57);
        words =
            [(b >> 32) as u32 ^ words[1] ^ key[0], b as u32, (a >> 32) as u32 ^ words[3] ^ key[1], a as u32];
        key = [key[0].wrapping_add(0x9E37_79B9), key[1].wrapping_add(0xBB67_AE85)];
    }
    [u64::from(words[0]) | u64::from(words[1]) << 32, u64::from(words[2]) | u64::from(words[3]) << 32]
}

/// 64 random bits that depend only on `key` and `counter`.
pub fn random_bits(key: u64, counter: u64) -> u64 {
    philox(key, counter)[0]
}

/// The top `digits` bits as a fraction in `[0, 1)`.
#[inline(always)]
fn fraction(bits: u64, digits: u32) -> f64 {
    (bits >> (64 - digits)) as i64 as f64 * (1.0 / (1u64 << digits) as f64)
}

/// Box and Muller's transform. `libm`, unlike the system's library, rounds the same way everywhere.
fn normal([radius, angle]: [u64; 2]) -> f64 {
    let above_zero = fraction(radius, 53) + f64::EPSILON / 2.0;
    (-2.0 * libm::log(above_zero)).sqrt() * libm::cos(TAU * fraction(angle, 53))
}

pub(crate) fn random(out: &mut Array, distribution: Distribution, key: u64, counter: u64) -> Result<()> {
    const BLOCK: usize = 256;
    // No more digits than the type holds, or rounding could reach 1.
    let digits = match out.dtype() {
        DType::F64 => f64::MANTISSA_DIGITS,
        DType::F32 => f32::MANTISSA_DIGITS,
        DType::F16 => half::f16::MANTISSA_DIGITS,
        _ => half::bf16::MANTISSA_DIGITS,
    };
    let (count, to) = (out.layout().count(), Grid { column: 1, ..origin(out) });
    split(count.div_ceil(BLOCK), count.saturating_mul(20), |blocks| {
        let mut buffer = [0.0; BLOCK];
        for start in blocks.map(|block| block * BLOCK) {
            let (first, len) = (counter.wrapping_add(start as u64), BLOCK.min(count - start));
            let samples = buffer[..len]
                .iter_mut()
                .enumerate()
                .map(|(at, sample)| (first.wrapping_add(at as u64), sample));
            // SAFETY: the block lies inside the output, and no other covers it.
            unsafe {
                match distribution {
                    Distribution::Uniform => vectorize!(f32, |_zero| for (counter, sample) in samples {
                        *sample = fraction(philox(key, counter)[0], digits);
                    }),
                    // A seed's samples in half precision are defined as its `f32` ones, rounded.
                    Distribution::Normal if digits < f32::MANTISSA_DIGITS => samples
                        .for_each(|(counter, sample)| *sample = (normal(philox(key, counter)) as f32).into()),
                    Distribution::Normal => {
                        samples.for_each(|(counter, sample)| *sample = normal(philox(key, counter)))
                    }
                }
                transfer(to.skip(start), Grid::dense(buffer.as_mut_ptr(), len), [1, len]);
            }
        }
        Ok(())
    })
}
