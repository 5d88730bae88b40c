//! The lines that lie along one axis of a few arrays, whatever their layouts, in batches.

use super::grid::{Grid, transfer};
use super::parallel::{split, threads_for};
use super::prefetch::LINE;
use crate::plan::{Matrix, merge_axes, offset_at, sort_axes};
use crate::pool::Scratch;
use crate::{Array, DType, Dims, Result};

/// The same lines of the output and of one or two inputs, as the rows of matrices. A lone input comes twice.
pub(super) type Batch = [Grid; 3];

/// A stack of matrices whose rows are the lines. An array that lacks the axis has lines of one element.
pub(super) struct Lines {
    /// The first matrix.
    pub(super) grids: Batch,
    /// The length of a line of each array.
    pub(super) lens: [usize; 3],
    /// The number of rows in a matrix.
    pub(super) height: usize,
    dims: Dims,
    strides: [Dims; 3],
}

impl Lines {
    /// Where lines lie across memory, neighbouring rows are made neighbours in memory: in the output if its lines do,
    /// and it is no smaller than the input, and otherwise in the first input, which must have the axis.
    pub(super) fn new(out: &Array, inputs: &[&Array], axis: usize) -> Self {
        let arrays = [out, inputs[0], inputs[inputs.len() - 1]];
        let mut dims = Dims::from(inputs[0].dims());
        let mut strides = arrays.map(|array| Dims::from(array.layout().strides()));
        let (mut lens, mut steps) = ([1; 3], [1; 3]);
        for at in (0..3).filter(|&at| arrays[at].dims().len() == dims.len()) {
            let (len, step) = (arrays[at].dims()[axis], strides[at].remove(axis));
            (lens[at], steps[at]) = (len, if len > 1 { step } else { 1 });
        }
        dims.remove(axis);
        merge_axes(&mut dims, &mut strides);
        if dims.len() > 1 {
            if steps[1] > 1 && (steps[0] == 1 || lens[0] < lens[1]) {
                strides.swap(0, 1);
                sort_axes(&mut dims, &mut strides);
                strides.swap(0, 1);
            }
            // A tiny matrix would cost less than finding it does.
            let last = dims.len() - 1;
            if dims[last].saturating_mul(lens[1]) < 32 && dims[last - 1] > dims[last] {
                dims.swap(last - 1, last);
                strides.iter_mut().for_each(|of| of.swap(last - 1, last));
            }
        }
        let height = dims.pop().unwrap_or(1);
        let grid = |at: usize| {
            Grid::of(arrays[at], Matrix { row: strides[at].pop().unwrap_or(0), column: steps[at] })
        };
        Self { grids: [0, 1, 2].map(grid), lens, height, dims, strides }
    }

    /// Whether the first input is far from its neighbours both along a line and across, as when three axes are reversed.
    pub(super) fn are_scattered(&self) -> bool {
        let from = self.grids[1];
        !self.dims.is_empty() && from.row.min(from.column) >= 8
    }

    /// The number of lines.
    pub(super) fn count(&self) -> usize {
        self.dims.iter().product::<usize>() * self.height
    }

    /// The number of batches of up to `rows` lines.
    pub(super) fn batches(&self, rows: usize) -> usize {
        self.dims.iter().product::<usize>() * self.height.div_ceil(rows)
    }

    /// One of those batches, and the number of its lines.
    #[inline]
    pub(super) fn batch(&self, rows: usize, index: usize) -> (Batch, usize) {
        let (matrix, first) = if self.dims.is_empty() {
            (0, index * rows)
        } else {
            let each = self.height.div_ceil(rows);
            (index / each, index % each * rows)
        };
        let grid =
            |at: usize| self.grids[at].skip(offset_at(matrix, &self.dims, &self.strides[at])).at(first, 0);
        ([0, 1, 2].map(grid), rows.min(self.height - first))
    }
}

/// How a kernel that takes whole lines wants them.
pub(super) struct Slices {
    /// The element type of each matrix of a [`Batch`].
    pub(super) types: [DType; 3],
    /// The work for one element.
    pub(super) cost: usize,
    /// How many lines it works on at once.
    pub(super) abreast: usize,
}

impl Slices {
    /// Elements per batch.
    const BLOCK: usize = 2048;

    /// Calls `kernel` on batches whose rows are slices, with their number. It has the output's rows to itself.
    pub(super) fn run(
        &self,
        out: &mut Array,
        inputs: &[&Array],
        axis: usize,
        kernel: &(dyn Fn(Batch, usize) -> Result<()> + Sync),
    ) -> Result<()> {
        let lines = Lines::new(out, inputs, axis);
        let (Lines { grids, lens, .. }, count) = (&lines, lines.count());
        let longest = lens[0].max(lens[1]);
        let work = count.saturating_mul(longest).saturating_mul(self.cost);
        // Lines that lie across memory go many at a time, to use the whole of each cache line, as long as their
        // copies stay small beside the array.
        let across = grids.iter().any(|grid| grid.column > 1);
        let wanted = if across { LINE / grids[1].dtype.size().min(4) } else { self.abreast };
        let least = wanted.min((count / 8).max((1 << 16) / longest)).max(1);
        let rows = (Self::BLOCK / longest).next_multiple_of(least).max(least);
        let rows = rows.min(lines.height).min(count.div_ceil(threads_for(work)));
        split(lines.batches(rows), work, |batches| {
            let mut copies = [None, None, None];
            for at in 0..=inputs.len() {
                let dtype = self.types[at];
                if grids[at].dtype != dtype || grids[at].column != 1 || lens[at] == 0 {
                    let room = Scratch::of::<u8>(rows.saturating_mul(lens[at]).saturating_mul(dtype.size()))?;
                    copies[at] = Some((Grid { start: room.start(), dtype, row: lens[at], column: 1 }, room));
                }
            }
            for index in batches {
                let (own, count) = lines.batch(rows, index);
                let mut batch = own;
                for (at, copy) in copies.iter().enumerate() {
                    let Some((copy, _)) = *copy else { continue };
                    batch[at] = copy;
                    if at > 0 && lens[at] > 0 {
                        // SAFETY: the lines lie inside the input and its buffer.
                        unsafe { transfer(copy, own[at], [count, lens[at]]) };
                    }
                }
                batch[2] = batch[inputs.len()];
                kernel(batch, count)?;
                if copies[0].is_some() {
                    // SAFETY: the lines lie inside the output and its buffer, and no other batch has them.
                    unsafe { transfer(own[0], batch[0], [count, lens[0]]) };
                }
            }
            Ok(())
        })
    }
}
