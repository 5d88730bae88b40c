//! Presents any axis of any layout to a kernel as plain slices.

use super::grid::{Grid, transfer};
use super::parallel::split;
use crate::plan::{Matrix, merge_axes, offset_at};
use crate::pool::Scratch;
use crate::{Array, DType, Dims, Result};

/// Elements per batch of rows.
const BLOCK: usize = 4096;

/// How a kernel wants its rows laid out.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lanes {
    /// Each row is a slice.
    Along,
    /// Each column is a slice, so that every lane of a vector works on a row of its own.
    Across,
}

/// A few rows of the output and of the input.
#[derive(Clone, Copy)]
pub(crate) struct Rows {
    pub(crate) to: Grid,
    pub(crate) from: Grid,
    pub(crate) count: usize,
}

/// Calls `kernel` on all the rows that lie along `axis`, with the input and the output as `dtype`. `cost` is the work
/// per element.
pub(crate) fn for_rows(
    out: &mut Array,
    x: &Array,
    dtype: DType,
    axis: usize,
    cost: usize,
    lanes: Lanes,
    kernel: &(dyn Fn(Rows) + Sync),
) -> Result<()> {
    let walk = RowWalk { dtype, axis, cost, lanes, chunks: usize::MAX };
    walk.run(out, &[x], &|to, from, count, _| kernel(Rows { to, from: from[0], count }))
}

/// How to present the rows of one or two inputs, and of an output of their sizes.
pub(crate) struct RowWalk {
    pub(crate) dtype: DType,
    pub(crate) axis: usize,
    pub(crate) cost: usize,
    pub(crate) lanes: Lanes,
    /// The most chunks that the rows are cut into, by the sizes alone. One thread takes all of a chunk, in order.
    pub(crate) chunks: usize,
}

/// Takes some rows of the output and of each input, their count, and the number of their chunk.
type Kernel<'a> = &'a (dyn Fn(Grid, [Grid; 2], usize, usize) + Sync);

impl RowWalk {
    pub(crate) fn run(&self, out: &mut Array, inputs: &[&Array], kernel: Kernel<'_>) -> Result<()> {
        let (&Self { dtype, axis, cost, lanes, .. }, x) = (self, inputs[0]);
        // No batch of rows suits an input and an output that lie across them in different ways.
        let near = |array: &Array| {
            array.layout().strides().iter().zip(x.dims()).rposition(|(&stride, &len)| stride == 1 && len > 1)
        };
        let is_crossed = |input: &Array| near(input).is_some_and(|at| at != axis && Some(at) != near(out));
        if x.layout().count() >= BLOCK
            && near(out) != Some(axis)
            && inputs.iter().any(|input| is_crossed(input))
        {
            let lined_up = |input: &Array| if is_crossed(input) { input.copy() } else { Ok(input.clone()) };
            let copies = inputs.iter().map(|input| lined_up(input)).collect::<Result<Vec<_>>>()?;
            return self.run(out, &Vec::from_iter(&copies), kernel);
        }
        let arrays = [&*out, x, inputs[inputs.len() - 1]];
        let (mut dims, mut strides) =
            (Dims::from(x.dims()), arrays.map(|array| Dims::from(array.layout().strides())));
        let (len, steps) = (dims.remove(axis), strides.each_mut().map(|of| of.remove(axis)));
        merge_axes(&mut dims, &mut strides);
        // Rows are batched along the axis where the input's neighbours lie, if they do not lie along its rows.
        let near = strides[1].iter().rposition(|&stride| stride == 1 && steps[1] > 1);
        let down = near.filter(|&at| dims[at] >= 8 && lanes == Lanes::Along).or(dims.len().checked_sub(1));
        let height = down.map_or(1, |at| dims.remove(at));
        let grids = [0, 1, 2].map(|side| {
            Grid::of(
                arrays[side],
                Matrix { row: down.map_or(0, |at| strides[side].remove(at)), column: steps[side] },
            )
        });
        let in_place = [0, 1, 2].map(|side| {
            let Grid { row, column, .. } = grids[side];
            let lies_right =
                if lanes == Lanes::Along { column == 1 || len == 1 } else { row == 1 || height == 1 };
            side > inputs.len() || (grids[side].dtype == dtype && lies_right)
        });
        // Rows that lie across memory go a cache line's worth or more at a time.
        let lies_across = lanes == Lanes::Across || (len <= 1 << 16 && steps.iter().any(|&step| step > 1));
        let least = if lies_across { (64 / x.dtype().size()).max(16) } else { 1 };
        let batch = (BLOCK / len).next_multiple_of(least).max(least).min(height);
        let batches = height.div_ceil(batch);
        let units = dims.iter().product::<usize>() * batches;
        let per_chunk = units.div_ceil(self.chunks);
        split(units.div_ceil(per_chunk), x.layout().count().saturating_mul(cost), |chunks| {
            let mut buffers = [const { None }; 3];
            for side in (0..3).filter(|&side| !in_place[side]) {
                buffers[side] = Some(Scratch::of::<u8>((batch * len).saturating_mul(dtype.size()))?);
            }
            for unit in chunks.start * per_chunk..units.min(chunks.end * per_chunk) {
                let (outer, row) =
                    if unit < batches { (0, unit * batch) } else { (unit / batches, unit % batches * batch) };
                let count = batch.min(height - row);
                let own = [0, 1, 2]
                    .map(|side| grids[side].skip(offset_at(outer, &dims, &strides[side])).at(row, 0));
                let laid = [0, 1, 2].map(|side| {
                    let (row, column) = if lanes == Lanes::Along { (len, 1) } else { (1, batch) };
                    let lay = |buffer: &Scratch| Grid { start: buffer.start(), dtype, row, column };
                    buffers[side].as_ref().map_or(own[side], lay)
                });
                // SAFETY: the rows lie inside the arrays and the buffers, and no other unit writes them.
                unsafe {
                    for side in (1..3).filter(|&side| !in_place[side]) {
                        transfer(laid[side], own[side], [count, len]);
                    }
                    kernel(laid[0], [laid[1], laid[2]], count, unit / per_chunk);
                    if !in_place[0] {
                        transfer(own[0], laid[0], [count, len]);
                    }
                }
            }
            Ok(())
        })
    }
}

/// Sums `$term`, a vector that is 0 past `$n` lanes, over `0..$len`. Blocks keep a long sum accurate. As in
/// `each_group!`, the term is computed on `$zero`'s type and on `Four` of it.
macro_rules! sum_over {
    ($T:ty, $zero:ident, $len:expr, |$at:ident, $n:ident| $term:expr) => {{
        const BLOCK: usize = 4096;
        let (mut total, mut $at) = (0.0, 0);
        while $at < $len {
            let (end, mut four) = ($len.min($at + BLOCK), Four([$zero; 4]));
            while $at + four.lanes() <= end {
                let ($zero, $n) = (Four([$zero; 4]), four.lanes());
                four = four + $term;
                $at += $n;
            }
            let mut sum = four.merge(|a, b| a + b);
            while $at < end {
                let $n = end - $at;
                sum = sum + $term;
                $at += $zero.lanes();
            }
            total += sum.sum().to_f64();
        }
        <$T>::of(total)
    }};
}
pub(super) use sum_over;

/// How many elements ahead to fetch: the next row, within limits.
pub(super) fn lead(len: usize) -> usize {
    len.clamp(256, 1024)
}
