//! Runs a [`RowKernel`] on every row of its inputs, whatever their layouts.

use std::slice::{from_raw_parts, from_raw_parts_mut};

use arrayvec::ArrayVec;

use super::grid::{Grid, transfer};
use super::number::Number;
use super::parallel::split;
use crate::plan::{Matrix, merge_axes, offset_at};
use crate::pool::Scratch;
use crate::{Array, Dims, Result, RowKernel, RowLoop};

/// Elements per batch of rows.
const BLOCK: usize = 2048;
/// A guess at the work for one element.
const COST: usize = 16;

pub(crate) fn along_axis(
    out: &mut Array,
    kernel: &RowKernel<'_>,
    inputs: &[Array],
    axis: usize,
) -> Result<()> {
    match kernel.integers.filter(|_| !out.dtype().is_float()) {
        Some(row) => run(out, row, inputs, axis),
        None => run(out, kernel.floats, inputs, axis),
    }
}

fn run<T: Number>(out: &Array, row: RowLoop<'_, T>, inputs: &[Array], axis: usize) -> Result<()> {
    // The output comes last, in each of these lists.
    let arrays = || inputs.iter().chain([out]);
    let lens: ArrayVec<usize, 3> = arrays().map(|array| array.dims()[axis]).collect();
    let mut strides: ArrayVec<Dims, 3> = arrays().map(|array| array.layout().strides().into()).collect();
    let steps: ArrayVec<usize, 3> = strides.iter_mut().map(|of| of.remove(axis)).collect();
    let mut dims = Dims::from(out.dims());
    dims.remove(axis);
    merge_axes(&mut dims, &mut strides);
    let height = dims.pop().unwrap_or(1);
    let grid = |((array, of), &column): ((&Array, &mut Dims), &usize)| {
        Grid::of(array, Matrix { row: of.pop().unwrap_or(0), column })
    };
    let grids: ArrayVec<Grid, 3> = arrays().zip(&mut strides).zip(&steps).map(grid).collect();

    // Rows that lie across memory go sixteen or more at a time, to use the whole of each cache line.
    let longest = lens[0].max(lens[inputs.len()]);
    let least = if steps.iter().all(|&step| step <= 1) || longest > 1 << 16 { 1 } else { 16 };
    let batch = (BLOCK / longest).next_multiple_of(least).max(least).min(height);
    let (outer, batches) = (dims.iter().product::<usize>(), height.div_ceil(batch));
    split(outer * batches, (outer * height).saturating_mul(longest).saturating_mul(COST), |units| {
        let room = |&len: &usize| Scratch::of::<T>(batch.saturating_mul(len));
        let buffers = lens.iter().map(room).collect::<Result<ArrayVec<_, 3>>>()?;
        for unit in units {
            let first = unit % batches * batch;
            let (count, last) = (batch.min(height - first), inputs.len());
            let rows =
                |at: usize| grids[at].skip(offset_at(unit / batches, &dims, &strides[at])).at(first, 0);
            let copy = |at: usize| Grid::dense(buffers[at].start::<T>(), lens[at]);
            // SAFETY: the rows lie inside their arrays and their buffers, and no other unit writes them.
            unsafe {
                (0..last)
                    .filter(|&at| lens[at] > 0)
                    .for_each(|at| transfer(copy(at), rows(at), [count, lens[at]]));
                let results = from_raw_parts_mut(buffers[last].start::<T>(), count * lens[last]);
                results.fill(T::ZERO);
                for (index, result) in results.chunks_mut(lens[last]).enumerate() {
                    let input = |at: usize| from_raw_parts(copy(at).row_start::<T>(index), lens[at]);
                    row(&[input(0), input(last - 1)][..last], result);
                }
                transfer(rows(last), copy(last), [count, lens[last]]);
            }
        }
        Ok(())
    })
}
