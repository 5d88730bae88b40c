//! A right operand that no two strides describe, such as the windows of a convolution. Its panels are gathered
//! straight from where it lies, so it is never copied as a whole.

use super::tile::Panels;
use crate::cpu::number::Number;
use crate::cpu::simd::{MAX_LANES, Vector, vectorize};
use crate::plan::{merge_axes, offset_at};
use crate::pool::Scratch;
use crate::{Array, Dims, Result};

pub(super) struct Scattered<'a> {
    array: &'a Array,
    /// Where each row starts.
    rows: Scratch,
    /// The sizes and strides of the axes that make up a row.
    columns: [Dims; 2],
}

// SAFETY: the offsets are only read once they are made.
unsafe impl Sync for Scattered<'_> {}

impl<'a> Scattered<'a> {
    /// The matrix whose rows are the positions of the array's first `split` axes.
    pub(super) fn new(array: &'a Array, split: usize) -> Result<Self> {
        let ((row_dims, dims), (row_strides, strides)) =
            (array.dims().split_at(split), array.layout().strides().split_at(split));
        let count = row_dims.iter().product();
        let rows = Scratch::of::<usize>(count)?;
        for row in 0..count {
            // SAFETY: the memory holds this many.
            unsafe { *rows.start::<usize>().add(row) = offset_at(row, row_dims, row_strides) };
        }
        let (mut dims, mut strides) = (Dims::from(dims), [Dims::from(strides)]);
        merge_axes(&mut dims, &mut strides);
        Ok(Self { array, rows, columns: [dims, strides[0]] })
    }

    /// Copies `k` rows by `n` columns, from this corner on, into panels. The last column fills its vector.
    ///
    /// # Safety
    ///
    /// The array must hold `T`, the part must lie inside the matrix, and `to` must hold `k` rows of whole panels.
    pub(super) unsafe fn pack<T: Number>(
        &self,
        to: *mut T,
        packing: Panels,
        [row, column]: [usize; 2],
        [k, n]: [usize; 2],
    ) {
        // SAFETY: the caller vouches for the part and the memory.
        unsafe {
            let rows = std::slice::from_raw_parts(self.rows.start::<usize>().add(row), k);
            vectorize!(in packing.isa, T, |zero| for at in (0..n).step_by(zero.lanes()) {
                let mut offsets = [0; MAX_LANES];
                let offsets = &mut offsets[..zero.lanes()];
                for (lane, offset) in offsets.iter_mut().enumerate() {
                    *offset = offset_at(column + (at + lane).min(n - 1), &self.columns[0], &self.columns[1]);
                }
                gather(zero, to, at, self.array.first().cast::<T>(), rows, offsets);
            })
        }
    }
}

/// Fills the vector that starts at column `at` in each row of its panel.
#[inline(always)]
unsafe fn gather<T: Number, V: Vector<T>>(
    zero: V,
    panels: *mut T,
    at: usize,
    from: *const T,
    rows: &[usize],
    offsets: &[usize],
) {
    let (all, panel) = (V::LANES, V::LANES * V::TILE);
    let run = |offsets: &[usize]| 1 + offsets.windows(2).take_while(|pair| pair[1] == pair[0] + 1).count();
    let first = run(offsets);
    let (head, tail) = (offsets[0], offsets[offsets.len() - 1]);
    // SAFETY: as for `pack`. Both whole loads lie between the first lane's element and the last one's.
    unsafe {
        let to = panels.add((at - at % panel) * rows.len() + at % panel);
        if tail >= head + all - 1 && first + run(&offsets[first..]) >= all {
            // One run of neighbours, or the end of one row of an image and the start of the next.
            for (step, row) in rows.iter().enumerate() {
                let rest = zero.load(from.add(row + tail + 1 - all), all);
                zero.load(from.add(row + head), all).first(first, rest).store(to.add(step * panel), all);
            }
        } else {
            for (step, row) in rows.iter().enumerate() {
                let to = to.add(step * panel);
                offsets.iter().enumerate().for_each(|(lane, offset)| *to.add(lane) = *from.add(row + offset));
            }
        }
    }
}
