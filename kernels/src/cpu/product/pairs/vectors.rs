//! A square of sums in vectors, with the `vdpbf16ps` of AVX-512.

use super::{Multiplier, SIDE, Square};
use std::arch::x86_64::*;
use std::mem::transmute;

pub(super) const LANES: usize = SIDE / 2;
/// Rows summed together, in two vectors each.
const ROWS: usize = 8;

/// A vector of words, each an `f32` or two `bf16`. Every method needs the processor to have its instructions.
pub(super) trait Words: Copy {
    unsafe fn splat(word: u32) -> Self;
    /// Adds to each `f32` the two products of the `bf16` in that lane of `a` and `b`.
    unsafe fn add_products(self, a: Self, b: Self) -> Self;
}

/// As [`Multiplier::run`]. `W` must have [`LANES`] words.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "indexing by constants keeps the sums in registers")]
pub(super) unsafe fn run<W: Words>(Square { sums, a, b, terms, accumulate }: Square) {
    const { assert!(size_of::<W>() == 4 * LANES) };
    // SAFETY: the caller vouches for the square, whose padding completes a last pair.
    unsafe {
        for top in (0..SIDE).step_by(ROWS) {
            let place = |row: usize| sums.row_start::<f32>(top + row).cast::<[W; 2]>();
            let mut totals = [[W::splat(0); 2]; ROWS];
            if accumulate {
                for row in 0..ROWS {
                    totals[row] = place(row).read_unaligned();
                }
            }
            for pair in 0..terms.div_ceil(2) {
                let [left, right] = b.add(pair * SIDE).cast::<[W; 2]>().read_unaligned();
                for row in 0..ROWS {
                    let factors =
                        W::splat(a.row_start::<u16>(top + row).cast::<u32>().add(pair).read_unaligned());
                    totals[row] = [
                        totals[row][0].add_products(factors, left),
                        totals[row][1].add_products(factors, right),
                    ];
                }
            }
            for row in 0..ROWS {
                place(row).write_unaligned(totals[row]);
            }
        }
    }
}

impl Words for __m512 {
    #[inline(always)]
    unsafe fn splat(word: u32) -> Self {
        // SAFETY: the caller vouches for the instructions.
        unsafe { _mm512_castsi512_ps(_mm512_set1_epi32(word.cast_signed())) }
    }

    #[inline(always)]
    unsafe fn add_products(self, a: Self, b: Self) -> Self {
        // SAFETY: likewise, and any bits are valid in either type.
        unsafe { _mm512_dpbf16_ps(self, transmute::<Self, __m512bh>(a), transmute::<Self, __m512bh>(b)) }
    }
}

pub(super) struct Avx512;

impl Multiplier for Avx512 {
    unsafe fn start() -> Self {
        Self
    }

    #[target_feature(enable = "avx512f,avx512bf16")]
    unsafe fn run(&mut self, square: Square) {
        // SAFETY: the conditions are the same.
        unsafe { run::<__m512>(square) }
    }
}
