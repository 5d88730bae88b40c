//! Kernels along one axis that only some back ends have. Each gives `None` elsewhere, and the caller composes the result.

use super::{check_alike, check_axis, check_dims, check_dtype};
use crate::backend::Backend;
use crate::error::ensure;
use crate::{Array, DType, Dims, Result};

/// A copy with `axis` reversed.
pub fn flip(x: &Array, axis: usize) -> Result<Option<Array>> {
    let Some(kernel) = x.place().flip() else { return Ok(None) };
    check_axis("flip", x, axis)?;
    Array::allocate(x.dims(), x.dtype(), x.place())?.filled_by(|out| kernel(out, x, axis)).map(Some)
}

/// A copy with each element `shift` places further along `axis`, around its end, if that axis and those after it make
/// short stretches of adjacent elements. To join two slices would then pass over all the memory twice.
pub fn roll(x: &Array, axis: usize, shift: usize) -> Result<Option<Array>> {
    check_axis("roll", x, axis)?;
    ensure!(shift <= x.dims()[axis], "roll: an axis of size {} has no place {shift}", x.dims()[axis]);
    let stretch = x.dims()[axis..].iter().fold(x.dtype().size(), |bytes, &len| bytes.saturating_mul(len));
    let suits = x.layout().is_contiguous() && stretch <= 16 << 10;
    let Some(kernel) = x.place().roll().filter(|_| suits) else { return Ok(None) };
    Array::allocate(x.dims(), x.dtype(), x.place())?.filled_by(|out| kernel(out, x, axis, shift)).map(Some)
}

/// A copy with `axis` sorted, if the elements are single bytes, and the axis long enough that counting them pays.
pub fn sort_bytes(x: &Array, axis: usize, descending: bool) -> Result<Option<Array>> {
    check_axis("sort", x, axis)?;
    let suits = x.dtype().size() == 1 && x.dims()[axis] >= 512;
    let Some(kernel) = x.place().sort_bytes().filter(|_| suits) else { return Ok(None) };
    Array::allocate(x.dims(), x.dtype(), x.place())?
        .filled_by(|out| kernel(out, x, axis, descending))
        .map(Some)
}

/// The first `k` positions that a descending [`argsort`](crate::argsort) gives.
pub fn top_positions(x: &Array, axis: usize, k: usize) -> Result<Option<Array>> {
    let Some(kernel) = x.place().top_positions() else { return Ok(None) };
    check_axis("top_k", x, axis)?;
    let mut dims = Dims::from(x.dims());
    ensure!(k <= dims[axis], "top_k: an axis of size {} has no {k} elements", dims[axis]);
    dims[axis] = k;
    Array::allocate(&dims, DType::I64, x.place())?.filled_by(|out| kernel(out, x, axis)).map(Some)
}

/// The positions that an ascending [`argsort`](crate::argsort) has at `ranks`. A line with a NaN gives the position of
/// its first NaN for every rank.
pub fn rank_positions(x: &Array, axis: usize, ranks: &[usize]) -> Result<Option<Array>> {
    let Some(kernel) = x.place().rank_positions() else { return Ok(None) };
    check_axis("rank_positions", x, axis)?;
    let mut dims = Dims::from(x.dims());
    let len = std::mem::replace(&mut dims[axis], ranks.len());
    ensure!(ranks.iter().all(|&rank| rank < len), "an axis of size {len} lacks some of the ranks {ranks:?}");
    Array::allocate(&dims, DType::I64, x.place())?.filled_by(|out| kernel(out, x, axis, ranks)).map(Some)
}

/// The elements at the [`running_positions`](crate::running_positions).
pub fn running_extremes(x: &Array, axis: usize, max: bool) -> Result<Option<Array>> {
    let Some(kernel) = x.place().running_extremes() else { return Ok(None) };
    check_axis("running_extremes", x, axis)?;
    Array::allocate(x.dims(), x.dtype(), x.place())?.filled_by(|out| kernel(out, x, axis, max)).map(Some)
}

/// A copy with zeros where the column is more than the row plus `offset` if `lower`, and otherwise where it is less. One
/// of the two `axes`, which are the row and the column, has to be the last, with adjacent elements, and long unless all is small.
pub fn triangle(x: &Array, axes: [usize; 2], offset: isize, lower: bool) -> Result<Option<Array>> {
    let [row, column] = axes;
    check_axis("triangle", x, row.max(column))?;
    ensure!(row != column, "triangle: the rows and the columns are both axis {row}");
    let last = x.dims().len() - 1;
    let pays = x.dims()[last] >= 32 || x.layout().count() <= 512;
    let suits = pays && axes.contains(&last) && x.layout().strides()[last] == 1;
    let Some(kernel) = x.place().triangle().filter(|_| suits) else { return Ok(None) };
    let (row, offset, lower) =
        if column == last { (row, offset, lower) } else { (column, offset.saturating_neg(), !lower) };
    Array::allocate(x.dims(), x.dtype(), x.place())?
        .filled_by(|out| kernel(out, x, row, offset, lower))
        .map(Some)
}

/// Running products along `axis`, which are carried in `f64` or `i64`.
pub fn cumprod(x: &Array, axis: usize) -> Result<Option<Array>> {
    let Some(kernel) = x.place().cumprod() else { return Ok(None) };
    check_axis("cumprod", x, axis)?;
    check_dtype("cumprod", x.dtype(), x.dtype() != DType::Bool)?;
    Array::allocate(x.dims(), x.dtype(), x.place())?.filled_by(|out| kernel(out, x, axis)).map(Some)
}

/// The gradient of [`cumprod`], given that of its result. It divides by nothing, and a gradient of 0 stays 0.
pub fn cumprod_gradient(x: &Array, upstream: &Array, axis: usize) -> Result<Option<Array>> {
    let Some(kernel) = x.place().cumprod_gradient() else { return Ok(None) };
    check_axis("cumprod", x, axis)?;
    check_dtype("cumprod", x.dtype(), x.dtype().is_float())?;
    check_alike("cumprod", x, upstream)?;
    check_dims("cumprod", upstream, x.dims())?;
    Array::allocate(x.dims(), x.dtype(), x.place())?.filled_by(|out| kernel(out, x, upstream, axis)).map(Some)
}
