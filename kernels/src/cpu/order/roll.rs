//! Rotates short stretches of adjacent elements.

use crate::cpu::grid::Grid;
use crate::cpu::parallel::split;
use crate::cpu::runs::{copy_long, copy_runs};
use crate::plan::Matrix;
use crate::{Array, Result};

/// Bytes per tile.
const TILE: usize = 8 << 10;

/// Both arrays are contiguous, so an axis and those after it make rows. A tile of them moves as one run, and then the
/// shorter end of each row is put right.
pub(crate) fn roll(out: &mut Array, x: &Array, axis: usize, shift: usize) -> Result<()> {
    let step = out.layout().strides()[axis] * x.dtype().size();
    let (len, shift) = (x.dims()[axis] * step, shift * step);
    let grids = [&*out, x].map(|array| Grid::of(array, Matrix { row: len, column: 1 }));
    let (count, rows) = (x.dims()[..axis].iter().product::<usize>(), TILE.div_ceil(len));
    // Where the run goes and comes from, and then the same for the ends.
    let (moved, mended, end) = match shift <= len / 2 {
        true => ([shift, 0], [0, len - shift], shift),
        false => ([0, len - shift], [shift, 0], len - shift),
    };
    split(count.div_ceil(rows), count * len / 2, |tiles| {
        for first in tiles.map(|tile| tile * rows) {
            let ([to, from], rows) = (grids.map(|grid| grid.row_start::<u8>(first)), rows.min(count - first));
            // SAFETY: the tile lies inside both arrays, and no other covers it.
            unsafe {
                copy_long(to.add(moved[0]), from.add(moved[1]), rows * len - end);
                copy_runs(rows, end, |row| {
                    Some((to.add(row * len + mended[0]), from.add(row * len + mended[1]).cast_const()))
                });
            }
        }
        Ok(())
    })
}
