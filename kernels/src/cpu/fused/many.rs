//! A program with several results, some of them summed, in one pass over its inputs.
//!
//! The tiles are cut into chunks by the sizes alone. Each chunk adds into totals of its own, which are then added up,
//! so that no result depends on the number of threads.

use arrayvec::ArrayVec;

use super::compile::{Code, Outcome};
use super::fold::{self, Terms};
use super::machine::Machine;
use super::{map_reduce, small, tiling};
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::number::{Number, held};
use crate::cpu::parallel::split;
use crate::cpu::prefetch::Streams;
use crate::cpu::streaming_stores::Bypass;
use crate::cpu::walk::{Tile, Walk, origin};
use crate::pool::Scratch;
use crate::{Array, AxisSet, DType, Dims, Layout, MAX_INPUTS, Output, Place, Program, Reduce, Result};

/// One item for each result.
type Each<T> = ArrayVec<T, MAX_INPUTS>;

/// Where the pass puts one result.
struct Target {
    /// Every element of the result, or for a sum, the totals of one chunk after another.
    array: Array,
    /// The operand of the walk whose strides it has. That is 0 unless the pass sums it.
    operand: usize,
    /// The elements of the result.
    len: usize,
}

/// Few enough chunks that their totals are a small part of the terms, but enough to share, and to keep each sum short.
fn chunks_for(count: usize, longest_totals: usize) -> usize {
    let usual = count.div_ceil((count / 16).clamp(8 << 10, 64 << 10));
    usual.min((count / longest_totals / 4).max(8).max(count.div_ceil(1 << 20)))
}

pub(crate) fn map_many(
    program: &Program,
    outputs: &[Output],
    inputs: &[Array],
    dims: &[usize],
    place: Place,
) -> Result<Vec<Array>> {
    let (whole, steps) = (Layout::row_major(dims), program.steps());
    let count = whole.count();
    let len_of = |over: AxisSet| count / over.iter().map(|axis| dims[axis]).product::<usize>();
    // Where the totals would be nearly as many as the terms, the terms are stored, and summed afterwards.
    let is_short = |len: usize| chunks_for(count, len) == 1 || chunks_for(count, len) * len <= count / 2;
    let lens = outputs.iter().filter(|output| !output.over.is_empty()).map(|output| len_of(output.over));
    let chunks = chunks_for(count, lens.filter(|&len| is_short(len)).max().unwrap_or(1));

    let (mut sums, mut strides, mut targets) = (Each::<AxisSet>::new(), Each::<Dims>::new(), Each::new());
    for &Output { step, over } in outputs {
        let (dtype, len) = (steps[usize::from(step)].1, len_of(over));
        let known = sums.iter().position(|&known| known == over);
        if over.is_empty() || !is_short(len) || (known.is_none() && inputs.len() + sums.len() == MAX_INPUTS) {
            let dtype = if over.is_empty() { dtype } else { held(dtype) };
            targets.push(Target { array: Array::allocate(dims, dtype, place)?, operand: 0, len });
            continue;
        }
        let operand = 1 + inputs.len() + known.unwrap_or(sums.len());
        if known.is_none() {
            strides.push(over.strides_without(dims));
            sums.push(over);
        }
        targets.push(Target { array: Array::allocate(&[chunks, len], held(dtype), place)?, operand, len });
    }

    let address = |at: usize| {
        let array = &targets[outputs.iter().position(|output| usize::from(output.step) == at)?].array;
        Some(small::flat(array.first(), array.dtype()))
    };
    // SAFETY: each result is a fresh array of `count` elements, and no step reads a destination.
    let is_done = outputs.iter().all(|output| output.over.is_empty())
        && unsafe {
            small::run(steps, inputs, count, small::flat(std::ptr::null_mut(), DType::F32), address)
        };
    if !is_done {
        let outcome = |(output, target): (&Output, &Target)| {
            Outcome::of(&steps[..=usize::from(output.step)], (target.operand > 0).then_some(Reduce::Sum))
        };
        let outcomes: Each<_> = outputs.iter().zip(&targets).map(outcome).collect();
        let compacted = tiling::compacted(inputs, dims)?;
        let inputs = compacted.as_deref().unwrap_or(inputs);
        let walk = tiling::walk(steps, &whole, inputs, &strides);
        let mut code = Code::new(walk.tile_len());
        code.compile(steps, &walk, &outcomes);
        Pass { program, code: &code, walk: &walk, inputs, targets: &targets, outcomes: &outcomes }
            .run(chunks)?;
    }

    let mut results = Vec::with_capacity(outputs.len());
    for (output, target) in outputs.iter().zip(targets.drain(..)) {
        let dtype = steps[usize::from(output.step)].1;
        results.push(if output.over.is_empty() {
            target.array
        } else {
            total(target, output.over, dims, dtype)?
        });
    }
    Ok(results)
}

/// Finishes a sum, from its terms or from the totals of its chunks.
fn total(
    Target { array, operand, len }: Target,
    over: AxisSet,
    dims: &[usize],
    dtype: DType,
) -> Result<Array> {
    let kept = Layout::row_major(&over.others_of(dims));
    if array.dtype() == dtype && array.layout().count() == len {
        return Ok(array.into_view(kept));
    }
    let over = if operand == 0 { over } else { AxisSet::one(0) };
    let (mut out, identity) = (
        Array::allocate(&over.others_of(array.dims()), dtype, array.place())?,
        Program::identity(array.dtype()),
    );
    map_reduce(&mut out, identity, std::slice::from_ref(&array), array.dims(), Reduce::Sum, over)?;
    Ok(out.into_view(kept))
}

struct Pass<'a> {
    program: &'a Program,
    code: &'a Code,
    walk: &'a Walk,
    inputs: &'a [Array],
    targets: &'a [Target],
    outcomes: &'a [Outcome],
}

impl Pass<'_> {
    fn run(&self, chunks: usize) -> Result<()> {
        let &Self { code, walk, targets, .. } = self;
        let (tiles, count) = (walk.count(), walk.dims.iter().product::<usize>());
        let stored = || targets.iter().filter(|target| target.operand == 0).map(|target| &target.array);
        let first = stored().next();
        // As for one result, only cheap steps leave too little time to fetch what they overwrite.
        let large = code.loop_cost <= 2 * targets.len()
            && first.is_some()
            && stored().all(|array| Bypass::suits(array.dtype(), count, walk.is_turned()));
        split(chunks, count.saturating_mul(code.cost + targets.len()), |range| {
            let mut machine = Machine::new(
                code,
                self.program.functions(),
                self.inputs,
                origin(first.unwrap_or(&targets[0].array)),
            )?;
            machine.read_ahead(walk, 0, first.is_some() && !large);
            let (bypass, spare) =
                (Bypass::new(large, walk.tile_len())?, Scratch::of::<f64>(walk.tile_len())?);
            for chunk in range {
                for Target { array, len, .. } in targets.iter().filter(|target| target.operand > 0) {
                    // SAFETY: no other thread has this chunk's totals, and a float of zero has no bit set.
                    unsafe { array.address(chunk * len).write_bytes(0, len * array.dtype().size()) };
                }
                let [start, end] =
                    [chunk, chunk + 1].map(|chunk| (chunk * tiles.div_ceil(chunks)).min(tiles));
                let mut tile = walk.seek(start);
                for _ in start..end {
                    // SAFETY: the tile lies inside every operand. No other covers its part of a stored result, and
                    // no other thread has this chunk's totals.
                    unsafe { self.visit(&mut machine, &tile, chunk, bypass.as_ref(), &spare) }?;
                    tile.advance();
                }
            }
            Ok(())
        })
    }

    /// # Safety
    ///
    /// As for [`Machine::store`], of each target. `spare` must hold a tile of `f64`.
    unsafe fn visit(
        &self,
        machine: &mut Machine<'_>,
        tile: &Tile<'_>,
        chunk: usize,
        bypass: Option<&Bypass>,
        spare: &Scratch,
    ) -> Result<()> {
        let size = tile.size();
        let places =
            self.targets.iter().zip(self.outcomes).map(|(Target { array, operand, len }, outcome)| {
                let skipped = if *operand == 0 { 0 } else { chunk * len };
                (*operand > 0, tile.grid(*operand, origin(array).skip(skipped)), outcome)
            });
        let places: Each<_> = places.collect();
        let direct = places.iter().filter(|(is_summed, ..)| !is_summed && bypass.is_none());
        let direct: Each<_> = direct.map(|(_, to, outcome)| (outcome.steps[0], *to)).collect();
        // SAFETY: the caller vouches for the tile of each target, and the terms are the machine's own values.
        unsafe {
            machine.run(tile, &direct)?;
            for &(is_summed, to, outcome) in &places {
                match to.dtype {
                    _ if !is_summed => machine.deliver(outcome.steps[0], to, size, bypass),
                    DType::F32 => add::<f32>(machine, outcome, to, size, spare),
                    _ => add::<f64>(machine, outcome, to, size, spare),
                }
            }
        }
        Ok(())
    }
}

/// Adds a tile's terms to the totals at `to`, which repeats along the axes that are summed.
unsafe fn add<T: Number>(
    machine: &Machine<'_>,
    outcome: &Outcome,
    to: Grid,
    size: [usize; 2],
    spare: &Scratch,
) {
    let ([rows, columns], keeps) = (size, [to.row != 0, to.column != 0]);
    let kept = [0, 1].map(|side| if keeps[side] { size[side] } else { 1 });
    // If rows and columns share a fate, the tile is one long row.
    let size = if keeps[0] == keeps[1] { [1, rows * columns] } else { size };
    let operands = outcome.steps.map(|step| machine.grid(step, columns));
    let terms = Terms { operands, size, identity: T::ZERO, ahead: Streams::NONE };
    let fold = fold::choose::<T>(Reduce::Sum, outcome.pairing, !keeps[1]);
    // SAFETY: the caller vouches for the totals and for the room, and a fold gets them adjacent.
    unsafe {
        if to.is_flat(kept) {
            return fold(to.start.cast(), &terms);
        }
        let adjacent = Grid::dense(spare.start::<T>(), kept[1]);
        transfer(adjacent, to, kept);
        fold(spare.start(), &terms);
        transfer(to, adjacent, kept);
    }
}
