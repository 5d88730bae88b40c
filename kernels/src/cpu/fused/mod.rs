//! The block interpreter: runs a [`Program`] one tile at a time, each step by a precompiled loop.

mod activation;
mod compile;
mod fold;
mod forms;
mod loops;
mod machine;
mod many;
mod narrow_fold;
mod reduce;
mod sequence;
mod small;
mod tiling;

pub(crate) use many::map_many;
pub(crate) use reduce::map_reduce;

use super::copy::{copy_into, fill_region};
use super::grid::Grid;
use super::parallel::split;
use super::streaming_stores::Bypass;
use super::walk::origin;
use crate::{Array, Instr, Layout, Program, Result};
use compile::{Code, Outcome};
use machine::Machine;

pub(crate) fn map_into(dest: &mut Array, region: &Layout, program: &Program, inputs: &[Array]) -> Result<()> {
    if let [(Instr::Input(input), _)] | [(Instr::Input(input), _), (Instr::Cast(_), _)] = program.steps() {
        return copy_into(dest, region, &inputs[usize::from(*input)]);
    }
    if let [(Instr::Const(value), _)] = *program.steps()
        && region.count() > 1 << 12
    {
        return fill_region(dest, region, value);
    }
    if small::map_into(dest, region, program.steps(), inputs) {
        return Ok(());
    }
    by_tiles(dest, region, program, inputs)
}

#[inline(never)]
fn by_tiles(dest: &mut Array, region: &Layout, program: &Program, inputs: &[Array]) -> Result<()> {
    let compacted = tiling::compacted(inputs, region.dims())?;
    let inputs = compacted.as_deref().unwrap_or(inputs);
    let walk = tiling::walk(program.steps(), region, inputs, &[]);
    let mut code = Code::new(walk.tile_len());
    code.compile(program.steps(), &walk, &[Outcome::of(program.steps(), None)]);
    let to = Grid { start: dest.address(region.offset()), ..origin(dest) };
    // A destination that the program reads is in the cache by the time it is written, and a costly program leaves
    // time to fetch it.
    let fresh = program.steps().iter().all(|step| step.0 != Instr::Dest);
    let staged = walk.is_turned();
    let large = fresh && code.loop_cost <= 2 && Bypass::suits(to.dtype, region.count(), staged);
    split(walk.count(), region.count().saturating_mul(code.cost), |tiles| {
        let mut machine = Machine::new(&code, program.functions(), inputs, to)?;
        let bypass = Bypass::new(large, walk.tile_len())?;
        machine.read_ahead(&walk, 0, !large);
        let (mut tile, mut next) = (walk.seek(tiles.start), tiles.start);
        while next < tiles.end {
            // SAFETY: each tile lies inside every layout, and no other covers its part of the destination.
            let more = unsafe {
                machine.store(&tile, bypass.as_ref())?;
                if next + 1 < tiles.end { machine.store_more(&tile, tiles.end - next - 1)? } else { 0 }
            };
            next += 1 + more;
            if more > 0 {
                tile = walk.seek(next);
            } else {
                tile.advance();
            }
        }
        Ok(())
    })
}
