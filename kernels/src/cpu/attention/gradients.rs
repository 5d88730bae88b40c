//! The gradients of the queries, the keys, the values and the bias.
//!
//! Threads share the heads if there are enough, and otherwise each step of a block. The sums are the same either way.
//! Heads that add to the same part of the bias's gradient are a group, and take their turns on one thread.

use super::backward::Pass;
use super::{Head, QUERIES, Shape, transfer};
use crate::cpu::grid::Grid;
use crate::cpu::number::Real;
use crate::cpu::parallel::{split, threads_for};
use crate::plan::offset_at;
use crate::pool::Scratch;
use crate::{Array, Attention, AttentionGradients, DType, Dims, Layout, Result};

/// With more keys than this, a block has half as many queries, so that its weights stay nearer the cache.
const MANY_KEYS: usize = 1024;

pub(crate) fn gradients(out: &mut AttentionGradients, task: &Attention<'_>, upstream: &Array) -> Result<()> {
    match task.q.dtype() {
        DType::F64 => run::<f64>(out, task, upstream),
        _ => run::<f32>(out, task, upstream),
    }
}

/// The heads, as groups of equal size.
struct Groups {
    count: usize,
    size: usize,
    /// The sizes of the batch, with 1 on the axes along which members differ; and with 1 on the others.
    dims: [Dims; 2],
    batch: Layout,
}

impl Groups {
    fn new(batch: &[usize], bias: Option<&Array>) -> Self {
        let groups = Dims::from(bias.map_or(batch, |bias| &bias.dims()[..batch.len()]));
        let members: Dims = batch.iter().zip(groups.iter()).map(|(all, groups)| all / groups).collect();
        let [count, size] = [groups, members].map(|dims| dims.iter().product());
        Self { count, size, dims: [groups, members], batch: Layout::row_major(batch) }
    }

    fn head(&self, group: usize, member: usize) -> usize {
        if self.size == 1 {
            return group;
        }
        let strides = self.batch.strides();
        offset_at(group, &self.dims[0], strides) + offset_at(member, &self.dims[1], strides)
    }
}

fn run<T: Real>(out: &AttentionGradients, task: &Attention<'_>, upstream: &Array) -> Result<()> {
    let shape @ Shape { heads, queries, keys, depth, width, .. } = Shape::of(task);
    let rank = task.q.dims().len() - 2;
    let groups = Groups::new(&task.q.dims()[..rank], out.bias.as_ref());
    let height = queries.min(if shape.reach() > MANY_KEYS { QUERIES / 2 } else { QUERIES });
    let step_work = shape.reach().saturating_mul(height.max(8) * (depth + width)) / 8;
    let work = step_work.saturating_mul(3 * heads * queries.div_ceil(height));
    let threads = threads_for(work);
    let shares_heads =
        groups.count >= 4 * threads || groups.count.is_multiple_of(threads) || threads_for(step_work) == 1;
    let (work, step_work) = if shares_heads { (work, 0) } else { (0, step_work) };
    let is_narrow = task.q.dtype() != T::HELD;
    split(groups.count, work, |range| {
        let memory = Scratch::of::<T>(Pass::room(shape, height))?;
        let held = is_narrow.then(|| Scratch::of::<T>(keys.saturating_mul(depth + width))).transpose()?;
        for (group, member) in range.flat_map(|group| (0..groups.size).map(move |member| (group, member))) {
            let index = groups.head(group, member);
            let head = Head::of(task, upstream, index);
            let [dq, dk, dv] = out.operands.each_ref().map(|gradient| Grid::matrix(gradient, index));
            let sums = held.as_ref().map_or([dk, dv], |held| {
                [
                    Grid::dense(held.start::<T>(), depth),
                    Grid::dense(held.start::<T>(), width).skip(keys * depth),
                ]
            });
            let by_bias = out.bias.as_ref().map(|sums| Grid {
                row: if sums.dims()[rank] == 1 { 0 } else { keys },
                ..Grid::matrix(sums, group)
            });
            // The bias's gradient holds other heads' terms, and so cannot start again. It keeps those of sound blocks.
            let mut added = 0;
            // SAFETY: the memory is of the sizes asked for, each head has its own matrices of the gradients, and each
            // group its own of the bias's.
            unsafe {
                'attempts: for with_care in [false, true] {
                    sums[0].row_start::<T>(0).write_bytes(0, keys * depth);
                    sums[1].row_start::<T>(0).write_bytes(0, keys * width);
                    for first in (0..queries).step_by(height) {
                        let queries = first..queries.min(first + height);
                        let pass = Pass::new::<T>(shape, &head, queries, memory.start(), with_care);
                        if !pass.run::<T>(dq, sums, step_work)? && !with_care {
                            continue 'attempts;
                        }
                        if let Some(by_bias) = by_bias.filter(|_| first >= added) {
                            pass.add_to_bias::<T>(by_bias, step_work)?;
                            added = first + height;
                        }
                    }
                    break;
                }
                if is_narrow {
                    transfer(dk, sums[0], [keys, depth]);
                    transfer(dv, sums[1], [keys, width]);
                }
            }
        }
        Ok(())
    })
}
