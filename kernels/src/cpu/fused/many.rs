//! A program with several results, some of them summed, in one pass over its inputs.
//!
//! The tiles are cut into chunks by the sizes alone. Each chunk adds into totals of its own, which are then added up,
//! so that no result depends on the number of threads.

use arrayvec::ArrayVec;

use super::compile::{Code, Outcome};
use super::fold::{self, Terms};
use super::machine::Machine;
use super::{BLOCK, map_reduce};
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::number::{Number, widened};
use crate::cpu::parallel::split;
use crate::cpu::prefetch::Streams;
use crate::cpu::streaming_stores::Bypass;
use crate::cpu::walk::{Tile, Walk, origin};
use crate::pool::Scratch;
use crate::{
    Array, AxisSet, DType, Dims, Layout, MAX_INPUTS, Output, Place, Program, Reduce, Result, Scalar,
};

/// Where the pass puts one result.
struct Target {
    /// Every element of the result, or for a sum, a row of totals for each chunk.
    array: Array,
    /// The operand of the walk whose strides it has. That is 0 unless the pass sums it.
    operand: usize,
}

pub(crate) fn map_many(
    program: &Program,
    outputs: &[Output],
    inputs: &[Array],
    dims: &[usize],
    place: Place,
) -> Result<Vec<Array>> {
    let (whole, steps) = (Layout::row_major(dims), program.steps());
    let chunks = whole.count().div_ceil((whole.count() / 16).clamp(8 * BLOCK, 64 * BLOCK));
    let (mut operands, mut sums) = (inputs.to_vec(), Vec::<AxisSet>::new());
    let mut target = |&Output { step, over }: &Output| {
        let dtype = steps[usize::from(step)].1;
        let kept = Layout::row_major(&over.others_of(dims));
        let known = sums.iter().position(|&known| known == over);
        let has_room = known.is_some() || operands.len() < MAX_INPUTS;
        // Where the totals would be nearly as many as the terms, the terms are stored, and summed afterwards.
        if over.is_empty() || !has_room || (chunks > 1 && chunks * kept.count() > whole.count() / 2) {
            let dtype = if over.is_empty() { dtype } else { widened(dtype) };
            return Ok(Target { array: Array::allocate(dims, dtype, place)?, operand: 0 });
        }
        let array = Array::full(&[chunks, kept.count()], Scalar::Int(0), widened(dtype), place)?;
        if known.is_none() {
            let mut strides = Dims::from(kept.strides());
            over.iter().for_each(|axis| strides.insert(axis, 0));
            operands.push(array.view(Layout::new(dims, &strides, 0)));
            sums.push(over);
        }
        Ok(Target { array, operand: 1 + inputs.len() + known.unwrap_or(sums.len() - 1) })
    };
    let targets = outputs.iter().map(&mut target).collect::<Result<Vec<_>>>()?;
    let outcome = |(output, target): (&Output, &Target)| {
        Outcome::of(&steps[..=usize::from(output.step)], target.operand > 0)
    };
    let outcomes = Vec::from_iter(outputs.iter().zip(&targets).map(outcome));
    let walk = Walk::over(&whole, &operands, BLOCK);
    let mut code = Code::new(walk.tile_len());
    code.compile(steps, &walk, &outcomes);
    Pass { code: &code, walk: &walk, operands: &operands, targets: &targets, outcomes: &outcomes }
        .run(chunks)?;
    drop(operands);

    let finish = |(&Output { step, over }, Target { array, operand }): (&Output, Target)| {
        let (dtype, kept) = (steps[usize::from(step)].1, Layout::row_major(&over.others_of(dims)));
        let (left, over) = match operand {
            0 => (over.others_of(dims), over),
            _ => (Dims::from(&array.dims()[1..]), AxisSet::one(0)),
        };
        if array.dtype() == dtype && array.layout().count() == kept.count() {
            return Ok(array.into_view(kept));
        }
        let (mut out, identity) = (Array::allocate(&left, dtype, place)?, Program::identity(array.dtype()));
        map_reduce(&mut out, &identity, std::slice::from_ref(&array), array.dims(), Reduce::Sum, over)?;
        Ok(out.into_view(kept))
    };
    outputs.iter().zip(targets).map(finish).collect()
}

struct Pass<'a> {
    code: &'a Code,
    walk: &'a Walk,
    operands: &'a [Array],
    targets: &'a [Target],
    outcomes: &'a [Outcome],
}

impl Pass<'_> {
    fn run(&self, chunks: usize) -> Result<()> {
        let &Self { code, walk, targets, .. } = self;
        let (tiles, count) = (walk.count(), walk.dims.iter().product::<usize>());
        let stored = || targets.iter().filter(|target| target.operand == 0).map(|target| &target.array);
        let first = stored().next();
        let large = code.loop_cost <= 2 * targets.len()
            && first.is_some()
            && stored().all(|array| Bypass::suits(array.dtype(), count, walk.tile_len() > BLOCK));
        split(chunks, count.saturating_mul(code.cost + targets.len()), |range| {
            let mut machine = Machine::new(code, self.operands, origin(first.unwrap_or(&targets[0].array)))?;
            machine.read_ahead(walk, 0, first.is_some() && !large);
            let (bypass, spare) =
                (Bypass::new(large, walk.tile_len())?, Scratch::of::<f64>(walk.tile_len())?);
            for chunk in range {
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
        let places = self.targets.iter().zip(self.outcomes).map(|(Target { array, operand }, outcome)| {
            let skipped = if *operand == 0 { 0 } else { chunk * array.dims()[1] };
            (*operand > 0, tile.grid(*operand, origin(array).skip(skipped)), outcome)
        });
        let places: ArrayVec<_, MAX_INPUTS> = places.collect();
        let direct = places.iter().filter(|(is_summed, to, _)| {
            !is_summed && bypass.is_none() && to.dtype == widened(to.dtype) && to.is_flat(size)
        });
        let direct: ArrayVec<_, MAX_INPUTS> =
            direct.map(|(_, to, outcome)| (outcome.steps[0], to.start)).collect();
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
