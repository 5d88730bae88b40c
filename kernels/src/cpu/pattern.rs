//! Arrays whose elements follow from their positions.

use std::slice::from_raw_parts_mut;

use super::grid::Grid;
use super::parallel::split;
use super::simd::vectorize;
use crate::plan::Matrix;
use crate::{Array, Pattern, Result};

/// Elements per block.
const BLOCK: usize = 4096;

pub(crate) fn iota(out: &mut Array) -> Result<()> {
    by_blocks(out, |start, at| start as i64 + i64::from(at))
}

pub(crate) fn pattern(out: &mut Array, pattern: Pattern) -> Result<()> {
    // Floats hold every position that there is memory for, and vectors convert `i32` where they cannot `i64`.
    let position = |start: usize, at: i32| start as f64 + f64::from(at);
    match pattern {
        Pattern::Count => by_blocks(out, move |start, at| position(start, at) as f32),
        Pattern::Spaced { start, end } => {
            let last = (out.layout().count() - 1) as f64;
            let step = (end - start) / last.max(1.0);
            by_blocks(out, move |first, at| {
                let at = position(first, at);
                let (steps, origin) = if at <= last / 2.0 { (at, start) } else { (at - last, end) };
                (steps * step + origin) as f32
            })
        }
        Pattern::Causal => {
            let &[queries, keys] = out.dims() else { unreachable!("a causal mask is a matrix") };
            let mask = Grid::of(out, Matrix { row: keys, column: 1 });
            split(queries, queries * keys / 4, |rows| {
                for row in rows {
                    // SAFETY: the row lies inside the output, and no other range has it.
                    let flags = unsafe { from_raw_parts_mut(mask.row_start::<u8>(row), keys) };
                    let (seen, hidden) = flags.split_at_mut(keys.saturating_sub(queries - 1 - row));
                    seen.fill(1);
                    hidden.fill(0);
                }
                Ok(())
            })
        }
    }
}

/// Fills an output of `T` with `element` of where each block starts and of a position in it.
fn by_blocks<T>(out: &mut Array, element: impl Fn(usize, i32) -> T + Copy + Sync) -> Result<()> {
    let (count, to) = (out.layout().count(), Grid::of(out, Matrix { row: BLOCK, column: 1 }));
    split(count.div_ceil(BLOCK), count.saturating_mul(size_of::<T>() / 4), |blocks| {
        for block in blocks {
            let (start, to) = (block * BLOCK, to.row_start::<T>(block));
            // SAFETY: the block lies inside the output, and no other covers it.
            unsafe {
                vectorize!(i32, |_zero| for at in 0..BLOCK.min(count - start) as i32 {
                    to.add(at as usize).write(element(start, at));
                });
            }
        }
        Ok(())
    })
}
