//! Reading, adding and writing at positions that an array gives, and finding such positions.

use super::{check_alike, check_axis, check_countable, check_dims, check_dtype, check_place};
use crate::backend::Backend;
use crate::error::ensure;
use crate::plan::Lookup;
use crate::{Array, AxisSet, DType, Dims, Error, MAX_RANK, Place, Result, Scalar};

/// Which axis of each of two operands an axis of a result walks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Source {
    /// The axis of the first operand, if any.
    pub left: Option<u8>,
    /// The axis of the second operand, if any.
    pub right: Option<u8>,
}

/// Which of the elements that meet in a scatter is kept. `scatter_pick.cu` counts them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pick {
    /// The greatest, or a NaN.
    Max,
    /// The least, or a NaN.
    Min,
    /// The last of the values, in row-major order.
    Last,
}

fn plan(table: &Array, axis: usize, ids: &Array, out: &[Source]) -> Result<Lookup> {
    check_dtype("index", ids.dtype(), matches!(ids.dtype(), DType::I32 | DType::I64))?;
    pair(table, axis, ids, out)
}

/// As [`plan`], whatever `ids` holds.
fn pair(table: &Array, axis: usize, ids: &Array, out: &[Source]) -> Result<Lookup> {
    check_axis("gather", table, axis)?;
    check_place(ids, table.place())?;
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
    check_dtype("scatter_add", dest.dtype(), dest.dtype() != DType::Bool)?;
    let Some(lookup) = plan_scatter(dest, axis, ids, values, out)? else { return Ok(()) };
    dest.place().scatter_add(dest, ids, values, &lookup)
}

/// As [`scatter_add`], but of an element of `dest` and the values that meet it, one is kept.
pub fn scatter_pick(
    dest: &mut Array,
    axis: usize,
    ids: &Array,
    values: &Array,
    out: &[Source],
    pick: Pick,
) -> Result<()> {
    check_dtype("scatter", dest.dtype(), pick == Pick::Last || dest.dtype().size() > 1)?;
    let Some(lookup) = plan_scatter(dest, axis, ids, values, out)? else { return Ok(()) };
    dest.place().scatter_pick(dest, ids, values, &lookup, pick)
}

/// Checks the arguments of a scatter. There is no plan if it has nothing to do.
fn plan_scatter(
    dest: &Array,
    axis: usize,
    ids: &Array,
    values: &Array,
    out: &[Source],
) -> Result<Option<Lookup>> {
    let lookup = plan(dest, axis, ids, out)?;
    check_alike("scatter", dest, values)?;
    check_dims("scatter", values, &lookup.dims)?;
    check_countable(values)?;
    if !dest.is_writable() || dest.layout().overlaps() {
        return Err(Error::Shared);
    }
    Ok((values.layout().count() > 0).then_some(lookup))
}

/// For each of `values`, how many elements along `axis` of `sorted` come before it, with those that equal it if `right`.
/// NaN is the greatest. In `out`, `left` is the sorted array and `right` the values.
pub fn search_sorted(
    sorted: &Array,
    axis: usize,
    values: &Array,
    out: &[Source],
    right: bool,
) -> Result<Array> {
    check_alike("searchsorted", sorted, values)?;
    let (lookup, place) = (pair(sorted, axis, values, out)?, sorted.place());
    if lookup.len == 0 {
        return Array::full(&lookup.dims, Scalar::Int(0), DType::I64, place);
    }
    Array::allocate(&lookup.dims, DType::I64, place)?
        .filled_by(|out| place.search_sorted(out, sorted, values, &lookup, right))
}

/// Each row-major position of `counts`, as many times as it says. Their sum decides a size, so the host finds them.
/// A negative count is [`Error::IndexOutOfRange`].
pub fn repeated_positions(counts: &Array) -> Result<Array> {
    check_dtype("repeat_interleave", counts.dtype(), matches!(counts.dtype(), DType::I32 | DType::I64))?;
    match (counts.as_slice::<i64>(), counts.as_slice::<i32>()) {
        (Some(counts), _) => crate::cpu::repeated_positions(counts),
        (_, Some(counts)) => crate::cpu::repeated_positions(counts),
        _ if counts.place() == Place::Cpu => repeated_positions(&counts.copy()?),
        _ => repeated_positions(&counts.to(Place::Cpu)?)?.to(counts.place()),
    }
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
