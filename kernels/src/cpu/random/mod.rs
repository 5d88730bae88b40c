//! Counter-based sampling, which gives the same values on any machine and thread count.

mod choose;
mod normal;
mod philox;

use std::slice::from_raw_parts_mut;

use super::grid::{Grid, transfer};
use super::order::{Spread, sort_positions};
use super::parallel::split;
use super::simd::vectorize;
use crate::plan::Matrix;
use crate::{Array, DType, Distribution, Draw, Result};
pub(crate) use choose::choose;
pub use philox::random_bits;

/// Samples per block.
const BLOCK: usize = 256;
/// 2⁵², from which on a float's last bit is worth 1.
const WHOLE: f64 = (1u64 << 52) as f64;

/// A number below 2⁵² as a float. Vectors before AVX-512 have no instruction for that.
#[inline(always)]
fn small(number: u64) -> f64 {
    f64::from_bits(WHOLE.to_bits() | number) - WHOLE
}

/// The top 53 bits as a fraction in `[0, 1)`.
#[inline(always)]
fn fraction(bits: u64) -> f64 {
    let last = if bits & (1 << 11) == 0 { 0.0 } else { f64::EPSILON / 2.0 };
    (f64::from_bits(1f64.to_bits() | bits >> 12) - 1.0) + last
}

/// Calls `task` on each block of the output, with the first `HALVES` halves of the bits of its counters.
fn for_blocks<const HALVES: usize>(
    out: &mut Array,
    [key, counter]: [u64; 2],
    task: &(dyn Fn(Grid, [&[u64]; HALVES]) + Sync),
) -> Result<()> {
    let (count, to) = (out.layout().count(), Grid::of(out, Matrix { row: 0, column: 1 }));
    split(count.div_ceil(BLOCK), count.saturating_mul(12 * HALVES), |blocks| {
        let mut bits = [[0; BLOCK]; HALVES];
        for start in blocks.map(|block| block * BLOCK) {
            let len = BLOCK.min(count - start);
            philox::fill(
                key,
                counter.wrapping_add(start as u64),
                bits.each_mut().map(|half| &mut half[..len]),
            );
            task(to.skip(start), bits.each_ref().map(|half| &half[..len]));
        }
        Ok(())
    })
}

/// Writes `sample` of each of a block's bits, and rounds it if the output is narrower than `T`.
///
/// # Safety
///
/// That many elements must be writable, and be of type `T`, or of half precision if that is `f32`.
#[inline(always)]
unsafe fn write<T>(to: Grid, bits: &[u64], sample: impl Fn(u64) -> T) {
    let mut room = std::mem::MaybeUninit::<[f32; BLOCK]>::uninit();
    let stage = (to.dtype.size() < size_of::<T>()).then(|| Grid::dense(room.as_mut_ptr().cast::<f32>(), 0));
    let samples = stage.unwrap_or(to).start.cast::<T>();
    // SAFETY: the caller vouches for the output, and the stage holds a block.
    unsafe {
        vectorize!(i32, |_zero| for (at, &bits) in bits.iter().enumerate() {
            samples.add(at).write(sample(bits));
        });
        stage.inspect(|&stage| transfer(to, stage, [1, bits.len()]));
    }
}

pub(crate) fn random(out: &mut Array, distribution: Distribution, key: u64, counter: u64) -> Result<()> {
    // No more digits than the type holds, or rounding could reach 1.
    let digits = match out.dtype() {
        DType::F16 => half::f16::MANTISSA_DIGITS,
        DType::BF16 => half::bf16::MANTISSA_DIGITS,
        _ => f32::MANTISSA_DIGITS,
    };
    let (state, unit) = ([key, counter], 1.0 / (1 << digits) as f32);
    // SAFETY: a block lies inside the output, no other covers it, and the samples have its type.
    unsafe {
        match (distribution, out.dtype()) {
            (Distribution::Uniform, DType::F64) => {
                for_blocks(out, state, &|to, [bits]| write(to, bits, fraction))
            }
            (Distribution::Uniform, _) => for_blocks(out, state, &|to, [bits]| {
                write(to, bits, move |bits| (bits >> (64 - digits)) as i32 as f32 * unit);
            }),
            (Distribution::Normal, DType::F64) => for_blocks(out, state, &|to, [radii, angles]| {
                normal::transform(from_raw_parts_mut(to.start.cast(), radii.len()), radii, angles);
            }),
            // A seed's samples in half precision are defined as its `f32` ones, rounded.
            (Distribution::Normal, _) => for_blocks(out, state, &|to, [radii, angles]| {
                let samples = &mut [0.0; BLOCK][..radii.len()];
                normal::transform_rounded(samples, radii, angles);
                transfer(to, Grid::dense(samples.as_mut_ptr(), 0), [1, radii.len()]);
            }),
        }
    }
}

pub(crate) fn draw(out: &mut Array, draw: Draw, key: u64, counter: u64) -> Result<()> {
    // SAFETY: a block lies inside the output, no other covers it, and the samples have its type.
    unsafe {
        match draw {
            Draw::Below(limit) => for_blocks(out, [key, counter], &|to, [bits]| {
                let limit = limit * (1 << f32::MANTISSA_DIGITS) as f32;
                write(to, bits, move |bits| ((bits >> (64 - f32::MANTISSA_DIGITS)) as i32 as f32) < limit);
            }),
            Draw::Integers { low, span } => for_blocks(out, [key, counter], &|to, [bits]| {
                let span = span as f64;
                write(to, bits, move |bits| {
                    let scaled = fraction(bits) * span;
                    let nearest = scaled + WHOLE;
                    let floor = nearest.to_bits() - WHOLE.to_bits() - u64::from(nearest - WHOLE > scaled);
                    low.wrapping_add_unsigned(floor)
                });
            }),
            Draw::Permutation => {
                let keys = |start: usize, keys: &mut [u64]| {
                    philox::fill(key, counter.wrapping_add(start as u64), [&mut *keys]);
                    keys.iter_mut().for_each(|bits| *bits >>= 11);
                };
                let positions = from_raw_parts_mut(out.first().cast(), out.layout().count());
                sort_positions(positions, &keys, Spread::Evenly(53))
            }
        }
    }
}
