//! A stable sort along one axis.

use super::fill::copy;
use super::fused::strides_of;
use super::kernel::File;
use crate::plan::cuda::{Divisor, Merge, Sort, Walk};
use crate::{Array, DType, Dims, Result};

pub(crate) fn argsort(out: &mut Array, x: &Array, axis: usize, descending: bool) -> Result<()> {
    let axis_last: Dims = (0..x.dims().len()).filter(|&other| other != axis).chain([axis]).collect();
    let [mut out, x] = [&*out, x].map(|array| array.view(array.layout().permute(&axis_last)));
    if out.layout().is_contiguous() {
        return sort_rows(None, &out, &x, descending);
    }
    let order = Array::allocate(x.dims(), DType::I64, x.place())?;
    sort_rows(None, &order, &x, descending)?;
    copy(&mut out, &order)
}

/// The rows of `ids` in ascending order, and the position from which each index came. Both are row-major.
pub(super) fn sort_indices(ids: &Array) -> Result<[Array; 2]> {
    let [sorted, order] = scratch(ids)?;
    sort_rows(Some(&sorted), &order, ids, false)?;
    Ok([sorted, order])
}

/// `Key` in `sort_runs.cu`. An index is its own key.
fn key_type(x: &Array) -> DType {
    if x.dtype().size() == 8 { DType::I64 } else { DType::I32 }
}

/// Room for the keys of `x` and their positions.
fn scratch(x: &Array) -> Result<[Array; 2]> {
    Ok([
        Array::allocate(x.dims(), key_type(x), x.place())?,
        Array::allocate(x.dims(), DType::I64, x.place())?,
    ])
}

/// Sorts the last axis of `x`, which is not empty, into fresh row-major arrays of its sizes.
fn sort_rows(keys: Option<&Array>, order: &Array, x: &Array, descending: bool) -> Result<()> {
    let (mut dims, mut strides, last) = (Dims::from(x.dims()), strides_of(x), x.dims().len() - 1);
    let (len, step) = (dims.remove(last), strides.remove(last));
    let (place, starts) = (x.place(), Walk::new(dims, vec![strides]));
    let (rows, plan) = (starts.count(), Sort::new(starts.count(), len));
    let (runs, mut merges) = (Divisor(plan.runs), plan.merges().peekable());
    // The last launch writes the results, and the others write for the next.
    let outputs = |is_last: bool| match is_last {
        true => Ok((keys.cloned(), order.clone())),
        false => scratch(x).map(|[keys, order]| (Some(keys), order)),
    };

    let mut from = outputs(merges.peek().is_none())?;
    // SAFETY: `starts` and `step` follow the layout of `x`, and the outputs are contiguous and as large.
    unsafe {
        File::SortRuns.of(x.dtype()).launch(
            place,
            plan.grid,
            &[&from.0.as_ref(), &from.1, x, &starts, &len, &step, &plan.run, &runs, &descending],
        )
    }?;
    while let Some(Merge { run, all, grid }) = merges.next() {
        let to = outputs(merges.peek().is_none())?;
        let (file, per_row) = if all { (File::MergeRuns, Divisor(len)) } else { (File::MergePairs, runs) };
        // SAFETY: all four arrays are contiguous and hold `rows` rows of `len`.
        unsafe {
            file.of(key_type(x)).launch(
                place,
                grid,
                &[&to.0.as_ref(), &to.1, &from.0.as_ref(), &from.1, &rows, &len, &run, &per_row],
            )
        }?;
        from = to;
    }
    Ok(())
}
