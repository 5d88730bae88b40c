//! Reading and adding at positions that an array gives.

use super::{check_alike, check_axis, check_countable, check_dims, check_dtype, check_place};
use crate::backend::Backend;
use crate::error::ensure;
use crate::plan::Lookup;
use crate::{Array, AxisSet, DType, Dims, Error, MAX_RANK, Place, Result};

/// Which axis of each of two operands an axis of a result walks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Source {
    /// The axis of the first operand, if any.
    pub left: Option<u8>,
    /// The axis of the second operand, if any.
    pub right: Option<u8>,
}

fn plan(table: &Array, axis: usize, ids: &Array, out: &[Source]) -> Result<Lookup> {
    check_axis("gather", table, axis)?;
    check_place(ids, table.place())?;
    check_dtype("index", ids.dtype(), matches!(ids.dtype(), DType::I32 | DType::I64))?;
    ensure!(out.len() <= MAX_RANK, "a tensor has at most {MAX_RANK} axes, not {}", out.len());
    let (len, step) = (table.dims()[axis], table.layout().strides()[axis]);
    let mut lookup = Lookup { dims: Dims::new(), table: Dims::new(), ids: Dims::new(), len, step };
    let mut walked = [AxisSet::one(axis), AxisSet::EMPTY];
    for source in out {
        let mut size = None;
        let sides = [(source.left, table, &mut lookup.table), (source.right, ids, &mut lookup.ids)];
        for ((at, array, strides), walked) in sides.into_iter().zip(&mut walked) {
            let Some(at) = at.map(usize::from) else {
                strides.push(0);
                continue;
            };
            ensure!(at < array.dims().len() && !walked.contains(at), "gather: {out:?} misuses axis {at}");
            let found = array.dims()[at];
            ensure!(*size.get_or_insert(found) == found, "gather: {source:?} pairs axes of different sizes");
            strides.push(array.layout().strides()[at]);
            *walked = walked.with(at);
        }
        ensure!(size.is_some(), "gather: an axis of the result walks neither operand");
        lookup.dims.extend(size);
    }
    ensure!(
        walked == [table, ids].map(|a| AxisSet::all(a.dims().len())),
        "gather: {out:?} leaves out an axis"
    );
    Ok(lookup)
}

/// Reads `table` with its position along `axis` taken from `ids`, which holds `i32` or `i64`. In `out`, `left`
/// is the table and `right` the ids. An empty result reads no index, and so checks none.
pub fn gather(table: &Array, axis: usize, ids: &Array, out: &[Source]) -> Result<Array> {
    let lookup = plan(table, axis, ids, out)?;
    Array::allocate(&lookup.dims, table.dtype(), table.place())?
        .filled_by(|out| table.place().gather(out, table, ids, &lookup))
}

/// Fails as [`gather`] would, unless each of `ids` is in `0..len`.
pub fn require_indices(ids: &Array, len: usize) -> Result<()> {
    check_dtype("index", ids.dtype(), matches!(ids.dtype(), DType::I32 | DType::I64))?;
    check_countable(ids)?;
    if ids.layout().count() == 0 {
        return Ok(());
    }
    let (dims, table) = (ids.layout().shape(), Dims::filled(0, ids.dims().len()));
    let lookup = Lookup { dims, table, ids: ids.layout().strides().into(), len, step: 0 };
    ids.place().require_indices(ids, &lookup)
}

/// Adds each of `values` to the element of `dest` that [`gather`] would have read for its position. A bad
/// index leaves `dest` unchanged.
pub fn scatter_add(dest: &mut Array, axis: usize, ids: &Array, values: &Array, out: &[Source]) -> Result<()> {
    let lookup = plan(dest, axis, ids, out)?;
    check_dtype("scatter_add", dest.dtype(), dest.dtype() != DType::Bool)?;
    check_alike("scatter_add", dest, values)?;
    check_dims("scatter_add", values, &lookup.dims)?;
    check_countable(values)?;
    if !dest.is_writable() || dest.layout().overlaps() {
        return Err(Error::Shared);
    }
    if values.layout().count() == 0 {
        return Ok(());
    }
    dest.place().scatter_add(dest, ids, values, &lookup)
}

/// The row-major positions at which `mask` is true, as `i64`. Their count decides a size, so the host finds them.
pub fn nonzero(mask: &Array) -> Result<Array> {
    check_dtype("nonzero", mask.dtype(), mask.dtype() == DType::Bool)?;
    match mask.as_bytes() {
        Some(flags) => crate::cpu::nonzero(flags),
        None if mask.place() == Place::Cpu => nonzero(&mask.copy()?),
        None => nonzero(&mask.to(Place::Cpu)?)?.to(mask.place()),
    }
}
