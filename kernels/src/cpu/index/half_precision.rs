//! Adding into a table of half precision. Each sum is kept in `f32`, and rounded once.

use std::cmp::Reverse;
use std::slice::from_raw_parts_mut;

use half::{bf16, f16};

use super::add::add_all;
use super::pairing::{Id, Pairing, with_id};
use crate::cpu::copy::copy;
use crate::cpu::grid::Grid;
use crate::cpu::order::least_first;
use crate::cpu::parallel::split;
use crate::cpu::prefetch;
use crate::cpu::simd::{Stored, each_vector, vectorize};
use crate::plan::{Matrix, offset_at};
use crate::pool::Scratch;
use crate::{Array, DType, Dims, Layout, Place, Result};

/// As [`add_all`], in an `f32` copy of the elements of `dest` that the part can reach.
pub(super) fn add_widened(dest: &Array, part: &Pairing) -> Result<()> {
    // The indexed axis counts as one more.
    let indexed = part.dims.len();
    let size = |axis: usize| part.dims.get(axis).copied().unwrap_or(part.len);
    let stride = |axis: usize| part.strides[0].get(axis).copied().unwrap_or(part.step);
    let mut axes: Dims = (0..=indexed).filter(|&axis| axis == indexed || stride(axis) > 0).collect();
    axes.sort_unstable_by_key(|&axis| Reverse(stride(axis)));
    let [dims, strides] = [&size as &dyn Fn(usize) -> usize, &stride]
        .map(|of| Dims::from_iter(axes.iter().map(|&axis| of(axis))));
    let offset = (part.origins[0].start.addr() - dest.address(0).addr()) / dest.dtype().size();
    let mut reached = dest.view(Layout::new(&dims, &strides, offset));
    let mut sums = Array::allocate(&dims, DType::F32, Place::Cpu)?;
    copy(&mut sums, &reached)?;
    let mut wide = *part;
    wide.origins[0] = Grid::of(&sums, Matrix { row: 0, column: 0 });
    for (&axis, &stride) in axes.iter().zip(sums.layout().strides()) {
        *wide.strides[0].get_mut(axis).unwrap_or(&mut wide.step) = stride;
    }
    add_all(&wide, &(0..part.len))?;
    copy(&mut reached, &sums)
}

/// Adds runs of adjacent elements that each have one index. They are sorted by their targets, so that only the runs of
/// the table that change are widened.
pub(super) fn add_by_targets(pairing: &Pairing) -> Result<()> {
    let (whole, outer) = (pairing.matrix(0), &pairing.dims[..pairing.dims.len() - 1]);
    let (count, [rows, run]) = (outer.iter().product::<usize>(), whole.size);
    let room = Scratch::of::<u64>(count.saturating_mul(2))?;
    // SAFETY: the buffer holds that many.
    let (targets, order) = unsafe { from_raw_parts_mut(room.start::<u64>(), 2 * count) }.split_at_mut(count);
    let offset = |of: usize, index: usize| offset_at(index, outer, &pairing.strides[of][..outer.len()]);
    for (index, targets) in targets.chunks_mut(rows).enumerate() {
        let (ids, first) = (pairing.matrix(index).ids, offset(0, index * rows));
        for (row, target) in targets.iter_mut().enumerate() {
            // SAFETY: the row lies inside the ids.
            let at = with_id!(ids.dtype, I => unsafe { *ids.row_start::<I>(row) }.position());
            *target = (first + row * whole.table.row + at * pairing.step) as u64;
        }
    }
    least_first(order, targets)?;
    let (order, target) = (&*order, |&index: &u64| targets[index as usize]);
    let add: unsafe fn(Grid, &mut dyn Iterator<Item = Grid>, &mut [f32]) =
        if whole.table.dtype == DType::F16 { add_runs::<f16> } else { add_runs::<bf16> };
    split(count, pairing.count().saturating_mul(4), |range| {
        // A range takes the targets whose first run it holds.
        let [start, end] = [range.start, range.end].map(|at| match at.checked_sub(1) {
            Some(before) => order.partition_point(|index| target(index) <= target(&order[before])),
            None => 0,
        });
        let (room, mut next) = (Scratch::of::<f32>(run)?, start);
        let source = |&index: &u64| whole.dense.skip(offset(2, index as usize));
        for group in order[start..end].chunk_by(|a, b| target(a) == target(b)) {
            let mut sources = group.iter().map(source).inspect(|_| {
                next += 1;
                order.get(next + 4).inspect(|ahead| prefetch::run(source(ahead).start, 128));
            });
            // SAFETY: the runs lie inside the arrays, no other range has this target, and the buffer holds one.
            unsafe {
                add(
                    whole.table.skip(target(&group[0]) as usize),
                    &mut sources,
                    from_raw_parts_mut(room.start(), run),
                )
            };
        }
        Ok(())
    })
}

/// Adds each source to the target. All are slices as long as `sums`.
unsafe fn add_runs<E: Stored>(target: Grid, sources: &mut dyn Iterator<Item = Grid>, sums: &mut [f32]) {
    let (target, len, sums) = (target.start.cast::<E>(), sums.len(), sums.as_mut_ptr());
    // SAFETY: the caller vouches for the slices.
    unsafe {
        vectorize!(f32, |zero| {
            each_vector!(zero, len, |at, n| E::load(zero, target.add(at), n).store(sums.add(at), n));
            for source in sources {
                let terms = source.start.cast::<E>();
                each_vector!(zero, len, |at, n| {
                    (zero.load(sums.add(at), n) + E::load(zero, terms.add(at), n)).store(sums.add(at), n);
                });
            }
            each_vector!(zero, len, |at, n| E::store(zero.load(sums.add(at), n), target.add(at), n));
        });
    }
}
