//! Kernels that compare elements without sorting them.

use super::fused::strides_of;
use super::index::{Indices, check_indices};
use super::kernel::{File, same_size};
use crate::plan::Lookup;
use crate::plan::cuda::{Grid, Walk, contest, part_len};
use crate::{Array, DType, Dims, Layout, Pick, Result, Scalar};

pub(crate) fn search_sorted(
    out: &mut Array,
    sorted: &Array,
    values: &Array,
    lookup: &Lookup,
    right: bool,
) -> Result<()> {
    let walk = Walk::new(lookup.dims, vec![strides_of(out), lookup.table, lookup.ids]);
    // SAFETY: the walk follows the three layouts, and a search stays below `len`.
    unsafe {
        File::SearchSorted.of(sorted.dtype()).launch(
            out.place(),
            Grid::flat(walk.count()),
            &[out, sorted, values, &walk, &lookup.step, &lookup.len, &right],
        )
    }
}

pub(crate) fn running_positions(out: &mut Array, x: &Array, axis: usize, max: bool) -> Result<()> {
    let (place, len) = (x.place(), x.dims()[axis]);
    let part_len = part_len(x.layout().count() / len, len);
    // The parts take the place of the axis. The kernel finds where each starts from its number.
    let (mut dims, mut strides) = (Dims::from(x.dims()), [strides_of(out), strides_of(x)]);
    dims[axis] = len.div_ceil(part_len);
    let [out_step, step] = strides.each_mut().map(|of| std::mem::take(&mut of[axis]));
    let mut rows = dims;
    rows.remove(axis);
    let mut in_bests: Dims =
        Layout::contiguous(&rows)?.strides().iter().map(|row| row * dims[axis]).collect();
    in_bests.insert(axis, 0);
    let number = (0..dims.len()).map(|at| usize::from(at == axis)).collect();
    let parts = Walk::new(dims, vec![strides[0], strides[1], in_bests, number]);

    let bests = (dims[axis] > 1).then(|| Array::allocate(&dims, DType::I64, place)).transpose()?;
    // SAFETY: the walk and the steps follow the layouts, and `bests` has room for each part, if there are several.
    let launch = |out: Option<&Array>| unsafe {
        File::RunningPositions.of(x.dtype()).launch(
            place,
            Grid::flat(parts.count()),
            &[&out, x, &bests.as_ref(), &parts, &out_step, &step, &len, &part_len, &max],
        )
    };
    if bests.is_some() {
        launch(None)?;
    }
    launch(Some(out))
}

pub(crate) fn scatter_pick(
    dest: &mut Array,
    ids: &Array,
    values: &Array,
    lookup: &Lookup,
    pick: Pick,
) -> Result<()> {
    dest.note_write();
    let (status, place) = (check_indices(ids, lookup)?, dest.place());
    if lookup.len == 0 {
        return Ok(());
    }
    let (slot_step, walks) = contest(lookup, strides_of(values), pick == Pick::Last);
    let slots = Array::full(&[lookup.len, slot_step], Scalar::Int(-1), DType::I64, place)?;
    let dtype = if pick == Pick::Last { same_size(dest.dtype()) } else { dest.dtype() };
    walks.iter().zip([false, true]).try_for_each(|(walk, writes)| {
        // SAFETY: the walks follow the layouts, `status` stops the kernel unless every index is in range, and each
        // element of `dest` has one writer.
        unsafe {
            File::ScatterPick.of(dtype).launch(
                place,
                Grid::flat(walk.count()),
                &[
                    dest,
                    values,
                    &Indices(ids),
                    &status,
                    &slots,
                    walk,
                    &lookup.step,
                    &slot_step,
                    &(pick as usize),
                    &writes,
                ],
            )
        }
    })
}
