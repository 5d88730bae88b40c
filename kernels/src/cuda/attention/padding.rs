//! Pads and aligns the operands of attention, and cuts the padding off again.

use crate::cuda::fill::{copy, fill};
use crate::cuda::launch::address;
use crate::cuda::source::width;
use crate::{Array, DType, Dims, Result, Scalar};

pub(super) fn slice(array: &Array, axis: usize, start: usize, len: usize) -> Array {
    array.view(array.layout().slice(axis, start, len, 1))
}

/// The corner of `array` that has these sizes.
pub(super) fn corner(array: &Array, dims: &[usize]) -> Array {
    let cut = |layout: crate::Layout, (axis, &len)| layout.slice(axis, 0, len, 1);
    array.view(dims.iter().enumerate().fold(*array.layout(), cut))
}

/// These sizes, with the last rounded up to whole 16-byte chunks of `dtype`.
pub(super) fn padded(dims: &[usize], dtype: DType) -> Dims {
    let mut dims = Dims::from(dims);
    let last = dims.len() - 1;
    dims[last] = dims[last].next_multiple_of(width(dtype));
    dims
}

/// `x` as tensor cores take it at full speed: with at least `rows` rows, each of whole, aligned 16-byte chunks.
/// If that takes a copy, what is new in it is zero, and a batch axis that repeats still does.
pub(super) fn aligned(x: &Array, rows: usize) -> Result<Array> {
    let (chunk, last, strides) = (width(x.dtype()), x.dims().len() - 1, x.layout().strides());
    let mut dims = padded(x.dims(), x.dtype());
    dims[last - 1] = dims[last - 1].max(rows);
    let in_step = (0..last).all(|axis| dims[axis] == 1 || strides[axis].is_multiple_of(chunk));
    if *dims == *x.dims() && strides[last] == 1 && in_step && address(x).is_multiple_of(16) {
        return Ok(x.clone());
    }
    let repeating = x.layout().repeating(last - 1);
    let distinct = x.view(x.layout().without(repeating));
    let batch = &distinct.dims()[..distinct.dims().len() - 2];
    let sizes: Dims = batch.iter().chain(&dims[last - 1..]).copied().collect();
    let whole = Array::allocate(&sizes, x.dtype(), x.place())?.filled_by(|whole| {
        if *sizes != *distinct.dims() {
            fill(whole, Scalar::Int(0))?;
        }
        copy(&mut corner(whole, distinct.dims()), &distinct)
    })?;
    let layout = whole.layout().repeated(repeating, &dims);
    Ok(whole.into_view(layout))
}
