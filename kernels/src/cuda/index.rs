//! Reading at positions that an array gives.

use super::checks::Check;
use super::fused::strides_of;
use super::kernel::{File, same_size};
use crate::plan::Lookup;
use crate::plan::cuda::{Argument, Grid, Walk};
use crate::{Array, DType, Dims, Result};

/// `Indices` in `walk.cuh`.
pub(super) struct Indices<'a>(pub &'a Array);

impl Argument for Indices<'_> {
    fn pack(&self, words: &mut Vec<u64>) {
        self.0.pack(words);
        (self.0.dtype() == DType::I64).pack(words);
    }
}

fn pick(values: &[usize], axes: &[usize]) -> Dims {
    axes.iter().map(|&axis| values[axis]).collect()
}

fn axes_where(lookup: &Lookup, wanted: impl Fn(usize) -> bool) -> Dims {
    (0..lookup.dims.len()).filter(|&axis| wanted(axis)).collect()
}

/// Launches a check of the indices. Kernels that take the result must do nothing unless its first word is all ones,
/// since a deferred check returns before its verdict.
pub(super) fn check_indices(ids: &Array, lookup: &Lookup) -> Result<Check> {
    let distinct = axes_where(lookup, |axis| lookup.ids[axis] > 0);
    let (dims, strides) = (pick(&lookup.dims, &distinct), pick(&lookup.ids, &distinct));
    let (walk, status) = (Walk::new(dims, vec![strides]), Check::new(ids.place())?);
    let kernel = File::CheckIndices.of(DType::I64);
    // SAFETY: the walk follows the layout of `ids`.
    unsafe {
        kernel.launch(ids.place(), Grid::flat(walk.count()), &[&status, &Indices(ids), &walk, &lookup.len])
    }?;
    status.conclude(lookup.len).map(|()| status)
}

pub(crate) fn require_indices(ids: &Array, lookup: &Lookup) -> Result<()> {
    check_indices(ids, lookup).map(drop)
}

pub(crate) fn gather(out: &mut Array, table: &Array, ids: &Array, lookup: &Lookup) -> Result<()> {
    let status = Check::new(out.place())?;
    let kernel = File::Gather.of(same_size(table.dtype()));
    let walk = Walk::new(lookup.dims, vec![strides_of(out), lookup.table, lookup.ids]);
    let walk = if walk.steps().last() == Some(0) { walk.packed(kernel.width()) } else { walk };
    // SAFETY: the walk follows the three layouts, and the kernel follows only the indices that are in range.
    unsafe {
        kernel.launch(
            out.place(),
            Grid::flat(walk.count()),
            &[out, table, &Indices(ids), &walk, &lookup.step, &lookup.len, &status],
        )
    }?;
    status.conclude(lookup.len)
}
