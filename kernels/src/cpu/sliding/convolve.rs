//! A convolution, and its transpose, which is the gradient of its input.

use super::cells::Cells;
use super::chains::{ABREAST, Chains};
use super::filters::Filters;
use super::frame::Frame;
use super::places::{Onto, Places};
use super::plan::Plan;
use super::stage::Stage;
use super::tables::Table;
use super::tiling::{GROUP, Part};
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::number::Number;
use crate::cpu::parallel::{split, threads_for};
use crate::ops::Pass;
use crate::plan::Matrix;
use crate::pool::Scratch;
use crate::{Array, Convolution, DType, Result, Scalar};

/// The most bytes of sums that wait for further chunks of the source.
const BLOCK_BYTES: usize = 192 << 10;

pub(crate) fn convolve(
    out: &mut Array,
    x: &Array,
    weight: &Array,
    &Convolution { ref window, channel, groups }: &Convolution,
    Pass { backward, bias }: Pass<'_>,
) -> Result<()> {
    let bias = bias.map(|bias| Grid::of(bias, Matrix { row: 0, column: bias.layout().strides()[0] }));
    let frame = Frame::new([x, out, out], window, Some((channel, groups)), backward);
    if out.dtype() == DType::F64 {
        run::<f64>(&frame, weight, bias, backward)
    } else {
        run::<f32>(&frame, weight, bias, backward)
    }
}

/// The tables of the innermost loop, which depends on what the lanes hold.
enum Loops {
    Panels { sources: Table, targets: Table },
    Chains(Chains),
}

impl Loops {
    /// Also fits the plan's stages to the loop.
    fn new<T: Number>(plan: &mut Plan, frame: &Frame, backward: bool) -> Result<Self> {
        plan.result = plan.result.in_place_if_possible(&plan.tiling, &frame.result, T::HELD);
        if plan.has_result_lanes() {
            return Ok(Self::Panels { sources: plan.sources()?, targets: plan.targets()? });
        }
        let (step, along) = (plan.source.steps[2] * plan.tiling.reach[2].step, &frame.along[2]);
        plan.source.len += (ABREAST - 1) * step;
        let link = if backward { -1 } else { along.stride.div_ceil(along.dilation) as isize };
        Chains::new(plan.taps.phases(1), frame.taps(), step, link).map(Self::Chains)
    }
}

fn run<T: Number>(frame: &Frame, weight: &Array, bias: Option<Grid>, backward: bool) -> Result<()> {
    let (work, threads) = (frame.work(), threads_for(frame.work()));
    let mut plan = Plan::new::<T>(frame, 4 * threads - 3)?;
    let loops = Loops::new::<T>(&mut plan, frame, backward)?;
    let (parts, panels, chunks) = (plan.tiling.count(), plan.panels(), plan.chunks());
    let filters = Filters::new(weight, frame, backward, plan.has_result_lanes() && parts > 4)?;
    // Each block of panels stages the source for itself, so there are no more than the threads and the cache need.
    let waiting = if chunks > 1 { panels * plan.result.len * size_of::<T>() } else { 0 };
    let fewest = waiting.div_ceil(BLOCK_BYTES).max(1);
    let is_even = |&blocks: &usize| (parts * blocks).is_multiple_of(threads) || parts * blocks >= 6 * threads;
    let blocks = (fewest..panels).find(is_even).unwrap_or(panels);
    let (held, rows) =
        (if chunks > 1 { panels.div_ceil(blocks) } else { 1 }, plan.chunk * frame.taps_per_phase());
    let apart = plan.lane_stride(filters.group, filters.result);

    split(parts * blocks, work, |units| {
        let mut from = Stage::new(&plan.source, &frame.source, T::HELD, 1)?;
        let to = Stage::new(&plan.result, &frame.result, T::HELD, held)?;
        let memory = Scratch::of::<T>((rows + 1) * plan.pitch())?;
        let packed = Grid::dense(memory.start::<T>(), plan.pitch());
        // SAFETY: the memory holds this many. Stale bits in idle lanes could be subnormal numbers, which are slow.
        unsafe { memory.start::<T>().write_bytes(0, (rows + 1) * plan.pitch()) };
        let start = |part: &Part, output: usize, lanes: usize| {
            let Some(bias) = bias else { return Onto::Nothing };
            let (per_group, row) = (frame.result.channels, packed.at(rows, 0));
            let from = bias.at(0, part.at[GROUP] * per_group + output);
            let column = from.column * plan.lane_stride(per_group, 1);
            // SAFETY: the bias has each of the result's channels, and the memory has this row.
            unsafe { transfer(row, Grid { column, ..from }, [1, lanes]) };
            Onto::Row(row.start)
        };
        for unit in units {
            let (part, block) = (plan.tiling.part(unit / blocks), plan.block(unit % blocks, blocks));
            from.pad(&part, Scalar::Int(0));
            for chunk in 0..chunks {
                let inputs = plan.chunk(chunk);
                // SAFETY: the frame and the filters describe the arrays, the tables keep within the stages, and no
                // other unit has these channels of the part.
                unsafe {
                    from.load(&part, inputs.clone());
                    for (slot, panel) in block.clone().enumerate() {
                        let (outputs, lanes) = (plan.panel(panel), plan.lanes(&part, panel));
                        let first = part.at[GROUP] * filters.group + outputs.start * filters.result;
                        let slot = slot % held;
                        let onto = if chunk > 0 { Onto::Target } else { start(&part, outputs.start, lanes) };
                        let (from, sums) =
                            (from.corner(&part, inputs.start, 0), to.corner(&part, outputs.start, slot));
                        for phase in plan.taps.phases(inputs.len()) {
                            filters.pack(packed, [first, apart, lanes], &inputs, phase.taps);
                            match &loops {
                                Loops::Panels { sources, targets } => {
                                    let to = sums.cast::<T>().add(plan.result.offset(phase.at)).cast();
                                    let sources = &sources[..plan.live_cells(&part)];
                                    let places =
                                        Places { from, to, sources, targets, terms: phase.terms, lanes };
                                    plan.multiply::<T>(&places, packed.start, onto);
                                }
                                Loops::Chains(chains) => {
                                    let which = (&plan.tiling, &part, &phase);
                                    let cells = Cells::new(
                                        which,
                                        (from, &plan.source),
                                        (sums, &plan.result),
                                        size_of::<T>(),
                                    );
                                    let channels = [inputs.len(), plan.source.channel];
                                    chains.sum::<T>(
                                        cells,
                                        &phase,
                                        channels,
                                        (packed.start.cast(), packed.row),
                                        onto,
                                    );
                                }
                            }
                        }
                        if chunk + 1 == chunks {
                            to.store(&part, outputs, slot);
                        }
                    }
                }
            }
        }
        Ok(())
    })
}
