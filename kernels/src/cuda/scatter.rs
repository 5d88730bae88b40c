//! Adding at positions that an array gives.

use super::fused::{computed_as, strides_of};
use super::index::{Indices, check_indices};
use super::kernel::File;
use super::sort::sort_indices;
use super::source::width;
use crate::plan::Lookup;
use crate::plan::cuda::{Grid, Scatter};
use crate::{Array, Layout, Result};

pub(crate) fn scatter_add(dest: &mut Array, ids: &Array, values: &Array, lookup: &Lookup) -> Result<()> {
    dest.note_write();
    let status = check_indices(ids, lookup)?;
    let (dtype, place) = (dest.dtype(), dest.place());
    let plan = Scatter::new(lookup, strides_of(values), width(dtype));
    if let Some([walk, picks]) = plan.unsorted() {
        // SAFETY: the walks follow the layouts, `status` stops the kernel unless every index is in range, and
        // each element of `dest` has one writer.
        return unsafe {
            File::ScatterAdd.of(dtype).launch(
                place,
                Grid::flat(walk.count()),
                &[dest, values, &Indices(ids), &status, &walk, &picks, &lookup.step],
            )
        };
    }

    let [sorted, order] = sort_indices(&in_rows(ids, &plan)?)?;
    let segments = plan.sorted();
    // SAFETY: as above, and `sums` has a pack for each column of each chunk.
    let launch = |grid, sums: Option<&Array>, of_chunks: bool| unsafe {
        File::ScatterSorted.of(dtype).launch(
            place,
            grid,
            &[dest, &sums, values, &Indices(&sorted), &order, &status, &segments, &lookup.step, &of_chunks],
        )
    };
    let Some((grid, packs)) = segments.chunks() else { return launch(segments.grid(), None, false) };
    let sums = Array::allocate(&[packs, width(dtype)], computed_as(dtype), place)?;
    launch(grid, Some(&sums), true)?;
    launch(segments.grid(), Some(&sums), false)
}

/// The indices as a matrix, with those that can collide in one row. They are copied only if no view will do.
fn in_rows(ids: &Array, plan: &Scatter) -> Result<Array> {
    let ([dims, strides], matrix) = (plan.id_layout(), plan.id_rows());
    let listed = Layout::new(&dims, &strides, ids.layout().offset());
    Ok(match listed.reshape(&matrix) {
        Some(layout) => ids.view(layout),
        None => ids.view(listed).copy()?.into_view(Layout::contiguous(&matrix)?),
    })
}
