//! The gradient of a convolution's weight. It uses the convolution's own loops with their tables swapped: each tap is
//! a place, whose terms are the cells, and whose factors are the result's gradient.

use super::frame::Frame;
use super::places::{Onto, Places};
use super::plan::Plan;
use super::stage::Stage;
use super::tables::Table;
use super::tiling::GROUP;
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::number::Number;
use crate::cpu::parallel::{WORTH_SHARING, split};
use crate::plan::Matrix;
use crate::pool::Scratch;
use crate::{Array, Convolution, DType, Result, Scalar};

/// The most bytes of sums that a unit keeps.
const BLOCK_BYTES: usize = 128 << 10;
/// Where the weight makes fewer units than this, the parts are cut into slices too, whose sums are added at the end.
/// It is a constant so that the order of the sums does not depend on the threads.
const UNITS: usize = 16;

pub(crate) fn weight_gradient(
    out: &mut Array,
    x: &Array,
    upstream: &Array,
    &Convolution { ref window, channel, groups }: &Convolution,
) -> Result<()> {
    let frame = Frame::new([x, upstream, upstream], window, Some((channel, groups)), false);
    if out.dtype() == DType::F64 { run::<f64>(out, &frame) } else { run::<f32>(out, &frame) }
}

fn run<T: Number>(out: &Array, frame: &Frame) -> Result<()> {
    let (work, count) = (frame.work(), out.layout().count());
    let wanted = (work / WORTH_SHARING).clamp(1, UNITS);
    let plan = Plan::new::<T>(frame, wanted.div_ceil(2))?;
    let (pitch, rows, chunks) = (plan.pitch(), plan.chunk * frame.taps(), plan.chunks());
    let blocks = (plan.panels() * rows * pitch * size_of::<T>()).div_ceil(BLOCK_BYTES).min(plan.panels());
    let groups = plan.tiling.parts(GROUP);
    let (parts, shares) = (plan.tiling.count() / groups, groups * chunks * blocks);
    let slices = wanted.div_ceil(shares).min(parts);
    let (cells, targets) = (plan.sources()?, Table::of_box([1, 1, 1, rows], [0, 0, 0, pitch])?);

    let partial = Scratch::of::<T>(if slices > 1 { slices * count } else { 0 })?;
    let whole = Grid::of(out, Matrix { row: count, column: 1 });
    let totals = if slices > 1 { Grid::dense(partial.start::<T>(), count) } else { whole };
    let per_output = frame.source.channels * frame.taps();
    let per_group = frame.result.channels * per_output;
    let apart = plan.lane_stride(per_group, per_output);
    let is_shared = apart == 0;

    split(slices * shares, work, |units| {
        let mut from = Stage::new(&plan.source, &frame.source, T::HELD, 1)?;
        let mut by = Stage::new(&plan.result, &frame.result, T::HELD, 1)?;
        let memory = Scratch::of::<T>(plan.panels().div_ceil(blocks) * rows * pitch)?;
        let sums = |slot: usize| Grid::dense(memory.start::<T>(), pitch).at(slot * rows, 0);
        for unit in units {
            let (slice, group, share) =
                (unit / shares, unit % shares / (chunks * blocks), unit % (chunks * blocks));
            let (inputs, block) = (plan.chunk(share / blocks), plan.block(share % blocks, blocks));
            let sources = plan.taps.phases(inputs.len()).next().expect("a convolution has one phase").terms;
            let part = |index: usize| plan.tiling.part(group * parts + index);
            // SAFETY: the frame describes the arrays, the tables keep within the stages and the sums, and no other unit
            // has these weights in this slice.
            unsafe {
                memory.start::<T>().write_bytes(0, block.len() * rows * pitch);
                for part in (slice * parts / slices..(slice + 1) * parts / slices).map(part) {
                    from.pad(&part, Scalar::Int(0));
                    by.pad(&part, Scalar::Int(0));
                    from.load(&part, inputs.clone());
                    let terms = &cells[..plan.live_cells(&part)];
                    for (slot, panel) in block.clone().enumerate() {
                        by.load(&part, plan.panel(panel));
                        let (from, to, lanes) =
                            (from.corner(&part, inputs.start, 0), sums(slot).start, plan.lanes(&part, panel));
                        let places = Places { from, to, sources, targets: &targets, terms, lanes };
                        plan.multiply::<T>(&places, by.corner(&part, 0, 0), Onto::Target);
                    }
                }
                let part = part(0);
                for (slot, panel) in block.enumerate() {
                    if is_shared {
                        (0..sources.len()).for_each(|row| add_up(sums(slot).row_start::<T>(row), pitch, 1));
                    }
                    let first = part.at[GROUP] * per_group + plan.panel(panel).start * per_output;
                    let to = totals.at(slice, first + inputs.start * frame.taps());
                    let lanes = if is_shared { 1 } else { plan.lanes(&part, panel) };
                    transfer(Grid { row: 1, column: apart, ..to }, sums(slot), [sources.len(), lanes]);
                }
            }
        }
        Ok(())
    })?;
    if slices > 1 {
        // SAFETY: the units have written every slice, and the output is fresh.
        unsafe {
            add_up(partial.start::<T>(), slices, count);
            transfer(whole, totals, [1, count]);
        }
    }
    Ok(())
}

/// Adds all the rows of a dense matrix to its first.
///
/// # Safety
///
/// The matrix must be valid, and nothing else may be using it.
unsafe fn add_up<T: Number>(start: *mut T, rows: usize, columns: usize) {
    // SAFETY: the caller vouches for the matrix.
    let (first, rest) =
        unsafe { std::slice::from_raw_parts_mut(start, rows * columns) }.split_at_mut(columns);
    for row in rest.chunks_exact(columns) {
        first.iter_mut().zip(row).for_each(|(sum, &term)| *sum = sum.plus(term));
    }
}
