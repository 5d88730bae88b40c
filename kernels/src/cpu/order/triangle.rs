//! A triangle of matrices, as one run of copied elements and two of zeros in each line.

use crate::cpu::grid::Grid;
use crate::cpu::parallel::split;
use crate::plan::{Matrix, offset_at};
use crate::{Array, Result};

/// The lines lie along the last axis, whose elements are adjacent.
pub(crate) fn triangle(out: &mut Array, x: &Array, row: usize, offset: isize, lower: bool) -> Result<()> {
    let (last, size) = (x.dims().len() - 1, x.dtype().size());
    let (outer, len, strides) = (&x.dims()[..last], x.dims()[last], &x.layout().strides()[..last]);
    let (lines, within): (usize, usize) = (outer.iter().product(), outer[row + 1..].iter().product());
    let [to, from] = [&*out, x].map(|array| Grid::of(array, Matrix { row: 0, column: 1 }));
    split(lines, lines * len * size / 4, |range| {
        for line in range {
            let edge = (line / within % outer[row]).cast_signed().saturating_add(offset);
            let within_line = |at: isize| at.clamp(0, len.cast_signed()).cast_unsigned() * size;
            let (start, end) = if lower {
                (0, within_line(edge.saturating_add(1)))
            } else {
                (within_line(edge), len * size)
            };
            let (to, from) = (to.skip(line * len).start, from.skip(offset_at(line, outer, strides)).start);
            // SAFETY: both lines have `len` elements, and the output's is this range's alone.
            unsafe {
                to.write_bytes(0, start);
                to.add(start).copy_from_nonoverlapping(from.add(start), end - start);
                to.add(end).write_bytes(0, len * size - end);
            }
        }
        Ok(())
    })
}
