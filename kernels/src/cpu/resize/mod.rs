//! Resizing. A block of the result goes through every axis in turn while it is in cache.

mod passes;

use std::ops::Range;

use super::copy::copy;
use super::grid::{Grid, transfer};
use super::parallel::split;
use crate::plan::Taps;
use crate::pool::Scratch;
use crate::{Array, DType, Dims, Resize, Result};
use passes::{Pass, SIDE_BY_SIDE, THIN};

/// About this many elements make a block.
const BLOCK: usize = 1 << 15;

pub(crate) fn resize(out: &mut Array, x: &Array, task: Resize) -> Result<()> {
    if x.layout().is_contiguous() {
        return by_blocks(out, x, task);
    }
    // Only the smaller of the two arrays is rearranged.
    let mut order = Dims::counting(x.dims().len());
    order.sort_by_key(|&axis| std::cmp::Reverse(x.layout().strides()[axis]));
    let stored = x.view(x.layout().permute(&order));
    if !stored.layout().is_contiguous() || out.layout().count() >= x.layout().count() {
        return by_blocks(out, &x.copy()?, task);
    }
    let small = task.run(&stored, out.layout().permute(&order).dims())?;
    let mut back = order;
    order.iter().enumerate().for_each(|(to, &from)| back[from] = to);
    copy(out, &small.view(small.layout().permute(&back)))
}

/// The first axis that changes is cut into bands. A block is one band at a few positions of the axes before it.
fn by_blocks(out: &mut Array, x: &Array, task: Resize) -> Result<()> {
    let (old, new) = (x.dims(), out.dims());
    let axes = Resize::changed(old, new);
    let first = axes.iter().next().expect("an axis changes");
    let outer: usize = old[..first].iter().product();
    let [old_row, new_row] = [old, new].map(|dims| dims[first + 1..].iter().product::<usize>());
    let (len, row) = (new[first], old_row.max(new_row).saturating_mul(old[first].div_ceil(new[first])));

    let least_batch = if axes.len() == 1 && old_row < THIN { SIDE_BY_SIDE.min(outer) } else { 1 };
    // Later axes need rows to take side by side, and neighbouring bands repeat some of each other's work.
    let least_band = [1, 16, 4][axes.len() - 1];
    let band = (BLOCK / row / least_batch).clamp(least_band, BLOCK / 8).min(len);
    let batch = if band == len { (BLOCK / row / len).clamp(least_batch, outer) } else { least_batch };
    let batches = outer.div_ceil(batch);

    // The innermost axis costs the most, so it is resized where there are the fewest rows.
    let shrinking = axes.iter().filter(|&axis| new[axis] < old[axis]);
    let order: Dims = shrinking.chain(axes.iter().rev().filter(|&axis| new[axis] > old[axis])).collect();
    let table = |axis: usize, positions: Range<usize>| task.taps([old[axis], new[axis]], positions);
    let whole = |&axis: &usize| (axis != first).then(|| table(axis, 0..new[axis])).transpose();
    let tables = order.iter().map(whole).collect::<Result<Vec<_>>>()?;

    let rows_of = |array: &Array, row| Grid { start: array.first(), dtype: array.dtype(), row, column: 1 };
    let (to, from) = (rows_of(out, len * new_row), rows_of(x, old[first] * old_row));
    let work = (out.layout().count() + x.layout().count()).saturating_mul(4);
    split(len.div_ceil(band) * batches, work, |mut blocks| {
        while !blocks.is_empty() {
            let which = blocks.start / batches;
            let positions = which * band..len.min((which + 1) * band);
            let mut banded = table(first, positions.clone())?;
            if batch > 1 && axes.len() > 1 {
                // The other axes take all the block's rows as one run.
                banded.reach = 0..old[first];
            }
            let steps = order.iter().zip(&tables);
            let steps = steps.map(|(&axis, table)| (axis - first + 1, table.as_ref().unwrap_or(&banded)));
            for block in blocks.start..blocks.end.min((which + 1) * batches) {
                let start = block % batches * batch;
                let mut dims = Dims::from([batch.min(outer - start), banded.reach.len()]);
                dims.extend(old[first + 1..].iter().copied());
                let to = to.at(start, positions.start * new_row);
                // SAFETY: the block lies inside both arrays, and no other writes its part of the result.
                unsafe { run(task, to, from.at(start, banded.reach.start * old_row), dims, steps.clone()) }?;
            }
            blocks.start = (which + 1) * batches;
        }
        Ok(())
    })
}

/// Takes a block of sizes `dims` through each step, which is an axis of it with its taps. Axis 0 counts the rows of
/// the two grids, and axis 1 holds the reach of its taps.
///
/// # Safety
///
/// Both grids must be valid, and nothing else may be using `to`. With several steps, the rows of each must be adjacent.
unsafe fn run<'a>(
    task: Resize,
    to: Grid,
    mut from: Grid,
    mut dims: Dims,
    steps: impl ExactSizeIterator<Item = (usize, &'a Taps)>,
) -> Result<()> {
    let dtype = if task.picks() || to.dtype == DType::F64 { to.dtype } else { DType::F32 };
    let size = |dims: &Dims| [dims[0], dims[1..].iter().product()];
    let room = |[rows, row]: [usize; 2]| -> Result<_> {
        let scratch = Scratch::of::<u8>((rows * row).saturating_mul(dtype.size()))?;
        Ok((Grid { start: scratch.start(), dtype, row, column: 1 }, Some(scratch)))
    };
    let (mut _held, count) = (None, steps.len());
    // SAFETY: each buffer has room for the sizes that it is used at, and is held until the next has been filled.
    unsafe {
        if from.dtype != dtype {
            let (wide, scratch) = room(size(&dims))?;
            transfer(wide, from, size(&dims));
            (from, _held) = (wide, scratch);
        }
        for (step, (axis, taps)) in steps.enumerate() {
            let (len, new_len) = (dims[axis], taps.rows().len());
            dims[axis] = new_len;
            let (next, scratch) =
                if step + 1 == count && to.dtype == dtype { (to, None) } else { room(size(&dims))? };
            let (rows, inner) = (dims[..axis].iter().product(), dims[axis + 1..].iter().product());
            let pass = match axis {
                1 => Pass { to: next, from, rows, inner, taps },
                _ => {
                    let from = Grid { row: len * inner, ..from }.skip(taps.reach.start * inner);
                    Pass { to: Grid { row: new_len * inner, ..next }, from, rows, inner, taps }
                }
            };
            match dtype {
                _ if task.picks() => pass.pick(),
                DType::F64 => pass.blend::<f64>()?,
                _ => pass.blend::<f32>()?,
            }
            (from, _held) = (next, scratch);
        }
        if to.dtype != dtype {
            if to.dtype == DType::U8 {
                // The cast saturates, and truncates.
                let values = std::slice::from_raw_parts_mut(from.start.cast::<f32>(), dims.iter().product());
                values.iter_mut().for_each(|value| *value += 0.5);
            }
            transfer(to, from, size(&dims));
        }
    }
    Ok(())
}
