//! Lengthens an axis with copies of its own elements.

use crate::cpu::copy::copy_into;
use crate::cpu::grid::Grid;
use crate::cpu::parallel::split;
use crate::cpu::runs::copy_runs;
use crate::plan::Matrix;
use crate::{Array, Margin, Result};

/// Bytes per tile.
const TILE: usize = 16 << 10;

/// An axis and those after it make the rows of the output, and the margins of a row are copied from its own middle. Short
/// rows of a contiguous input get that middle in the same tile, so that memory is passed over once.
pub(crate) fn extend(out: &mut Array, x: &Array, axis: usize, [before, after]: [Margin; 2]) -> Result<()> {
    let (len, cell) = (x.dims()[axis], out.layout().strides()[axis] * x.dtype().size());
    let (count, row) = (x.dims()[..axis].iter().product::<usize>(), out.dims()[axis] * cell);
    let with_middle = x.layout().is_contiguous() && row <= TILE;
    if !with_middle {
        copy_into(out, &out.layout().slice(axis, before.len, len, 1), x)?;
    }
    let grids = [&*out, x].map(|array| Grid::of(array, Matrix { row: 0, column: 1 }));
    // A unit is some rows, or a piece of each margin of one row.
    let longest = before.len.max(after.len).max(1);
    let bytes = if with_middle { row } else { (row - len * cell).max(64) };
    let (rows, piece) = (TILE.div_ceil(bytes), TILE.div_ceil(cell));
    let pieces = longest.div_ceil(piece);
    split(count.div_ceil(rows) * pieces, count.saturating_mul(bytes) / 2, |units| {
        for unit in units {
            let (first, start) = (unit / pieces * rows, unit % pieces * piece);
            let (rows, [to, from]) = (rows.min(count - first), grids.map(|grid| grid.start));
            let at =
                move |line: usize, position: usize| to.wrapping_add((first + line) * row + position * cell);
            // SAFETY: the rows lie inside both arrays, and the margins' sources on the axis. No other unit writes this
            // piece of the margins. A row that gets its middle here is one piece, so no other unit reads that.
            unsafe {
                if with_middle {
                    copy_runs(rows, len * cell, |line| {
                        Some((at(line, before.len), from.add((first + line) * len * cell).cast_const()))
                    });
                }
                for (margin, offset) in [(before, 0), (after, before.len + len)] {
                    let cells = margin.len.saturating_sub(start).min(piece);
                    let ends = move |line: usize, position: usize| {
                        let source = before.len + margin.source(start + position);
                        Some((at(line, offset + start + position), at(line, source).cast_const()))
                    };
                    if rows >= cells {
                        (0..cells)
                            .for_each(|position| _ = copy_runs(rows, cell, |line| ends(line, position)));
                    } else {
                        (0..rows)
                            .for_each(|line| _ = copy_runs(cells, cell, |position| ends(line, position)));
                    }
                }
            }
        }
        Ok(())
    })
}
