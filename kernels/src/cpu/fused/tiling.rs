//! How large the tiles of a program are, and which of its inputs are rearranged first.

use super::sequence::Fit;
use crate::cpu::number::held;
use crate::cpu::walk::Walk;
use crate::{Array, DType, Dims, Instr, Layout, Result};

/// The bytes of a tile. Smaller buffers would stay in the first-level cache, but gain less by that than their dispatch costs.
const BUFFER: usize = 16 << 10;

/// The elements of a tile that goes through buffers.
pub(super) fn block(steps: &[(Instr, DType)]) -> usize {
    BUFFER / steps.iter().map(|step| held(step.1).size()).max().unwrap_or(1)
}

/// The tiles of `region`. They are longer if the program is one sequence that needs no buffer.
#[inline]
pub(super) fn walk(steps: &[(Instr, DType)], region: &Layout, inputs: &[Array], more: &[Dims]) -> Walk {
    let (mut walk, block) = (Walk::merged(region, inputs, more), block(steps));
    let is_light = |at: usize| steps[at].0.operands().next().is_none() || Fit::of(steps, at) != Fit::None;
    let is_long = more.is_empty() && region.count() >= 64 * block && !walk.is_turned();
    if is_long && (0..steps.len()).all(is_light) {
        walk.cut(8 * block);
        if walk.has_long_rows() && walk.strides.iter().all(|of| of[walk.axes[1]] <= 1) {
            return walk;
        }
    }
    walk.cut_for_memory(block);
    if more.is_empty() {
        walk.follow_inputs();
    }
    walk
}

/// The inputs, with each that is much repeated and lies across its rows in a copy that lies along them, if there is any.
#[inline]
pub(super) fn compacted(inputs: &[Array], dims: &[usize]) -> Result<Option<Vec<Array>>> {
    let count: usize = dims.iter().product();
    let Some(last) = dims.iter().rposition(|&len| len > 1).filter(|_| count >= 4096) else { return Ok(None) };
    let is_across = |input: &Array| input.layout().strides()[last] > 1;
    let is_small =
        |input: &Array| input.layout().without(input.layout().repeating(dims.len())).count() <= count / 4;
    // Where a large input lies across the rows too, the tiles will suit that.
    let is_worth = |input: &Array| is_across(input) && inputs.iter().all(|it| !is_across(it) || is_small(it));
    let compact =
        |input: &Array| if is_worth(input) { input.copy_distinct(dims.len()) } else { Ok(input.clone()) };
    inputs.iter().any(is_worth).then(|| inputs.iter().map(compact).collect()).transpose()
}
