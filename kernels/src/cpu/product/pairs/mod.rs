//! Products of `bf16` on processors that multiply it two terms at a time, into sums of `f32`.
//!
//! The instructions take a subnormal number for zero. Both kinds of them read the same packed operands, and stand behind
//! traits, so that the tests can run these loops on any processor.

#[cfg(test)]
#[path = "../../../../tests/unit/pairs.rs"]
mod tests;
#[cfg(any(test, target_os = "linux"))]
mod tiles;
mod vectors;

use super::Operands;
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::parallel::{split, threads_for};
use crate::cpu::simd::{Isa, vectorize};
use crate::plan::Product;
use crate::pool::Scratch;
use crate::{DType, Result};

/// The rows and columns of a square of sums. The terms are padded to a multiple of it too.
const SIDE: usize = 32;
/// The most terms of a block, and its most rows or columns.
const DEPTH: usize = 512;
const BREADTH: usize = 256;
/// Multiplications per unit of work.
const RATE: usize = 16;

/// The operands of [`SIDE`] by [`SIDE`] sums. Both have zeros after their terms, up to a multiple of [`SIDE`].
#[derive(Clone, Copy)]
struct Square {
    /// Rows of `f32`.
    sums: Grid,
    /// Rows of `bf16`.
    a: Grid,
    /// For each two terms, [`SIDE`] words, each with the earlier term in its lower half.
    b: *const u32,
    terms: usize,
    accumulate: bool,
}

/// One thread's use of the instructions.
trait Multiplier {
    /// # Safety
    ///
    /// The processor must have the instructions, and this thread no other multiplier.
    unsafe fn start() -> Self;

    /// Writes the product into the sums, or adds it to them.
    ///
    /// # Safety
    ///
    /// The square must be as its fields say.
    unsafe fn run(&mut self, square: Square);
}

/// Multiplies, if the operands are `bf16`, fill a square, and meet a processor that has instructions for them.
///
/// # Safety
///
/// The operands must be valid, and the output must be unshared.
#[inline]
pub(super) unsafe fn multiply(operands: &Operands<'_>) -> Option<Result<()>> {
    let Product { m, k, n, .. } = *operands.plan;
    if operands.a.dtype != DType::BF16 || m.min(k).min(n) < SIDE || Isa::current() != Isa::Avx512 {
        return None;
    }
    #[cfg(target_os = "linux")]
    if tiles::Amx::is_usable() {
        // SAFETY: the caller vouches for the operands, and the processor has the instructions.
        return Some(unsafe { multiply_with::<tiles::Tiles<tiles::Amx>>(operands) });
    }
    // SAFETY: likewise.
    is_x86_feature_detected!("avx512bf16").then(|| unsafe { multiply_with::<vectors::Avx512>(operands) })
}

/// Each sum takes its terms in order, so the way in which the result is shared out does not change it.
unsafe fn multiply_with<M: Multiplier>(operands: &Operands<'_>) -> Result<()> {
    let (Product { m, k, n, .. }, count) = (*operands.plan, operands.plan.count());
    let work = operands.volume() / RATE;
    let part = |len: usize, parts: usize| len.div_ceil(parts).next_multiple_of(SIDE);
    let (threads, mut down, mut across) =
        (threads_for(work).div_ceil(count), m.div_ceil(BREADTH), n.div_ceil(BREADTH));
    if down * across < 4 * threads {
        let longer = if m >= n { &mut down } else { &mut across };
        *longer = longer.next_multiple_of(threads);
    }
    let (height, width, depth) = (part(m, down), part(n, across), part(k, k.div_ceil(DEPTH)));
    let (down, across) = (m.div_ceil(height), n.div_ceil(width));
    // A further cache line in each row keeps the rows out of each other's cache sets.
    let (strip_row, sums_row) = (depth + SIDE, width + SIDE / 2);
    let held_rows = if k > depth { height } else { SIDE };

    split(count * down * across, work, |units| {
        let panels = Scratch::of::<u32>(depth / 2 * width)?;
        let (strip, held) =
            (Scratch::of::<u16>(SIDE * strip_row)?, Scratch::of::<f32>(held_rows * sums_row)?);
        let (panels, held) = (panels.start::<u32>(), Grid::dense(held.start::<f32>(), sums_row));
        let strip = Grid { start: strip.start(), dtype: DType::BF16, row: strip_row, column: 1 };
        // SAFETY: the caller vouches for the instructions and the operands. Each block lies inside the matrices and fits
        // the memory, and no other unit writes it.
        unsafe {
            let (mut multiplier, mut packed) = (M::start(), None);
            for unit in units {
                let [out, a, b] = operands.at(unit / (down * across));
                let (top, left) = (unit % down * height, unit / down % across * width);
                let (rows, columns) = (height.min(m - top), width.min(n - left));
                for step in (0..k).step_by(depth) {
                    let (terms, block) = (depth.min(k - step), b.at(step, left));
                    let panel = |column: usize| panels.add(column * depth / 2);
                    if packed.replace((block.start, terms, columns)) != Some((block.start, terms, columns)) {
                        for column in (0..columns).step_by(SIDE) {
                            let size = [terms, SIDE.min(columns - column)];
                            pack_pairs(panel(column), block.at(0, column), size, strip.start.cast());
                        }
                    }
                    for row in (0..rows).step_by(SIDE) {
                        let live = SIDE.min(rows - row);
                        let mut a = a.at(top + row, step);
                        if !(live == SIDE && terms.is_multiple_of(SIDE) && a.column == 1 && a.row < DEPTH) {
                            pad(strip, a, [live, terms], [SIDE, terms.next_multiple_of(SIDE)]);
                            a = strip;
                        }
                        let to = out.at(top + row, left);
                        let is_direct = live == SIDE
                            && columns.is_multiple_of(SIDE)
                            && k <= depth
                            && to.has_slices::<f32>(columns);
                        let sums = if is_direct { to } else { held.at(row % held_rows, 0) };
                        for column in (0..columns).step_by(SIDE) {
                            let (sums, b) = (sums.at(0, column), panel(column));
                            multiplier.run(Square { sums, a, b, terms, accumulate: step > 0 });
                        }
                        if step + terms == k && !is_direct {
                            transfer(to, sums, [live, columns]);
                        }
                    }
                }
            }
        }
        Ok(())
    })
}

/// Copies a matrix of `bf16` into the corner of a `padded` one, whose rows are slices, and clears the rest of that.
unsafe fn pad(to: Grid, from: Grid, size @ [rows, columns]: [usize; 2], padded: [usize; 2]) {
    // SAFETY: the caller vouches for both matrices.
    unsafe {
        transfer(to, from, size);
        for row in if columns < padded[1] { 0 } else { rows }..padded[0] {
            let kept = if row < rows { columns } else { 0 };
            to.row_start::<u16>(row).add(kept).write_bytes(0, padded[1] - kept);
        }
    }
}

/// Writes up to [`SIDE`] columns as the right operand of a [`Square`]. `room` must hold as much as that.
unsafe fn pack_pairs(to: *mut u32, mut from: Grid, size: [usize; 2], room: *mut u16) {
    let padded = [size[0].next_multiple_of(SIDE), SIDE];
    // SAFETY: the caller vouches for the matrix and the memory, and only whole rows are read.
    unsafe {
        if from.column != 1 || size != padded {
            let copy = Grid { start: room.cast(), row: SIDE, column: 1, ..from };
            pad(copy, from, size, padded);
            from = copy;
        }
        vectorize!(f32, |_zero| for pair in 0..padded[0] / 2 {
            let row = |at: usize| from.row_start::<u16>(2 * pair + at).cast::<[u16; SIDE]>().read();
            let (low, high) = (row(0), row(1));
            let words: [u32; SIDE] = std::array::from_fn(|at| u32::from(low[at]) | u32::from(high[at]) << 16);
            to.add(pair * SIDE).cast::<[u32; SIDE]>().write(words);
            // This keeps the compiler from making vectors across the rows.
            std::hint::black_box(());
        });
    }
}
