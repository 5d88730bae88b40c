//! Adding or writing at positions that an array gives. Wherever the order can matter, each element of the table belongs to one
//! thread, which takes its values in row-major order.

use super::add::combine_all;
use super::half_precision::{add_by_targets, add_widened};
use super::pairing::{Pairing, TILE, require_indices};
use crate::cpu::grid::Grid;
use crate::cpu::number::{Number, with_held};
use crate::cpu::parallel::{split, threads_for};
use crate::plan::{Lookup, Matrix};
use crate::{Array, DType, Pick, Place, Result, Scalar};

/// The work for one element.
const COST: usize = 4;

pub(crate) fn scatter_add(dest: &mut Array, ids: &Array, values: &Array, lookup: &Lookup) -> Result<()> {
    scatter(dest, ids, values, lookup, None)
}

pub(crate) fn scatter_pick(
    dest: &mut Array,
    ids: &Array,
    values: &Array,
    lookup: &Lookup,
    pick: Pick,
) -> Result<()> {
    scatter(dest, ids, values, lookup, Some(pick))
}

fn scatter(dest: &mut Array, ids: &Array, values: &Array, lookup: &Lookup, pick: Option<Pick>) -> Result<()> {
    require_indices(ids, lookup)?;
    let add_all = |part: &Pairing, share: &std::ops::Range<usize>| combine_all(part, share, pick);
    let pairing = Pairing::new(lookup, dest, ids, values);
    let (whole, work) = (pairing.matrix(0), pairing.count().saturating_mul(COST));
    // Only sums need a wider type.
    let is_half = pick.is_none() && matches!(dest.dtype(), DType::F16 | DType::BF16);
    // Threads can share an axis that the table has too. The one with its longest stride keeps them furthest apart.
    let last = pairing.dims.len() - 1;
    let kept =
        (0..=last).filter(|&axis| pairing.strides[0][axis] > 0).max_by_key(|&axis| pairing.strides[0][axis]);
    let has_runs = (whole.ids.column, whole.table.column, whole.dense.column) == (0, 1, 1);
    if is_half && has_runs && whole.size[1] >= 16 {
        return add_by_targets(&pairing);
    }
    if !is_half && has_runs && kept == Some(last) && lookup.len >= 64 {
        // Or each reads all the indices, and adds the runs for its own stretch of the table.
        let count = threads_for(work).min(1 + whole.size[1]);
        let start = |share: usize| (share * lookup.len.div_ceil(count)).min(lookup.len);
        return split(count, work, |shares| add_all(&pairing, &(start(shares.start)..start(shares.end))));
    }
    let Some(axis) = kept else {
        let threads = threads_for(work).min(pairing.count() / lookup.len.max(1) / 8);
        if pick.is_none() && !dest.dtype().is_float() && threads > 1 {
            return add_apart(&pairing, threads, work);
        }
        return if is_half { add_widened(dest, &pairing) } else { add_all(&pairing, &(0..lookup.len)) };
    };
    // Parts hold whole cache lines, and in half precision they are widened a few tiles at a time.
    let (len, dest) = (pairing.dims[axis], &*dest);
    let unit = 128usize.div_ceil(pairing.strides[0][axis]).max(if whole.dense.column > 1 { 16 } else { 1 });
    let work = if is_half { work.max(dest.layout().count()) } else { work };
    split(len.div_ceil(unit), work, |units| {
        let range = units.start * unit..len.min(units.end * unit);
        if !is_half {
            return add_all(&pairing.part(axis, range), &(0..lookup.len));
        }
        let slab = (4 * TILE / (dest.layout().count() / len)).next_multiple_of(unit).max(unit);
        let mut slabs = range.clone().step_by(slab).map(|start| start..range.end.min(start + slab));
        slabs.try_for_each(|slab| add_widened(dest, &pairing.part(axis, slab)))
    })
}

/// Integers have the same sum in any order. So where the table is one short line, each thread fills a table of its own.
fn add_apart(pairing: &Pairing, threads: usize, work: usize) -> Result<()> {
    let (dest, len) = (pairing.origins[0], pairing.len);
    // The tables share no cache line.
    let row = len + 128;
    let tables = Array::full(&[threads, row], Scalar::Int(0), dest.dtype, Place::Cpu)?;
    let table = |share: usize| Grid::of(&tables, Matrix { row: 0, column: 0 }).skip(share * row);
    let axis = (0..pairing.dims.len()).max_by_key(|&axis| pairing.dims[axis]).expect("there are two axes");
    let start = |share: usize| share * pairing.dims[axis] / threads;
    split(threads, work, |shares| {
        let mut part = pairing.part(axis, start(shares.start)..start(shares.end));
        (part.origins[0], part.step) = (table(shares.start), 1);
        if part.count() == 0 { Ok(()) } else { combine_all(&part, &(0..len), None) }
    })?;
    with_held!(dest.dtype, T => for (share, at) in (0..threads).flat_map(|share| (0..len).map(move |at| (share, at))) {
        // SAFETY: both tables have `len` elements, and the threads have finished.
        unsafe {
            let sum = dest.row_start::<T>(0).add(at * pairing.step);
            *sum = (*sum).plus(*table(share).row_start::<T>(0).add(at));
        }
    });
    Ok(())
}
