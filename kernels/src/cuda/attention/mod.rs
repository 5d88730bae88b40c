//! Attention: one tensor-core kernel where the GPU, the type and the width allow it, and products of cuBLAS elsewhere.

mod composed;
mod fused;
mod repair;

use super::fill::{copy, fill};
use super::kernel::width;
use super::launch::address;
use crate::plan::cuda::Pass;
use crate::{Array, Attention, DType, Dims, Result, Scalar, Trace};

pub(crate) fn attention(
    out: &mut Array,
    q: &Array,
    k: &Array,
    v: &Array,
    mask: Option<&Array>,
    causal: bool,
    scale: f64,
) -> Result<()> {
    let task = Attention { q, k, v, mask, causal, scale };
    match fused::tiling(&task, Pass::Forward)? {
        Some(tiling) => fused::forward(out, None, &task, tiling),
        None => composed::forward(out, &task),
    }
}

/// Runs attention and keeps what its fused gradients need. Where there are none, it does nothing.
pub(crate) fn trace_attention(task: &Attention<'_>, dims: &[usize]) -> Result<Option<Trace>> {
    let (Some(tiling), Some(_)) = (fused::tiling(task, Pass::Forward)?, fused::tiling(task, Pass::Keys)?)
    else {
        return Ok(None);
    };
    let denominators = fused::allocate_denominators(dims[..dims.len() - 1].iter().product(), task.q.place())?;
    let mixed = Array::allocate(dims, task.q.dtype(), task.q.place())?
        .filled_by(|out| fused::forward(out, Some(&denominators), task, tiling))?;
    Ok(Some(Trace { mixed, denominators }))
}

pub(crate) use fused::gradients as attention_gradients;
pub(crate) use repair::repair_product;

fn slice(array: &Array, axis: usize, start: usize, len: usize) -> Array {
    array.view(array.layout().slice(axis, start, len, 1))
}

/// The corner of `array` that has these sizes.
fn corner(array: &Array, dims: &[usize]) -> Array {
    let cut = |layout: crate::Layout, (axis, &len)| layout.slice(axis, 0, len, 1);
    array.view(dims.iter().enumerate().fold(*array.layout(), cut))
}

/// These sizes, with the last rounded up to whole 16-byte chunks of `dtype`.
fn padded(dims: &[usize], dtype: DType) -> Dims {
    let mut dims = Dims::from(dims);
    let last = dims.len() - 1;
    dims[last] = dims[last].next_multiple_of(width(dtype));
    dims
}

/// `x` as tensor cores take it at full speed: with at least `rows` rows, each of whole, aligned 16-byte chunks.
/// If that takes a copy, what is new in it is zero, and a batch axis that repeats still does.
fn aligned(x: &Array, rows: usize) -> Result<Array> {
    let (chunk, last, strides) = (width(x.dtype()), x.dims().len() - 1, x.layout().strides());
    let mut dims = padded(x.dims(), x.dtype());
    dims[last - 1] = dims[last - 1].max(rows);
    let in_step = (0..last).all(|axis| dims[axis] == 1 || strides[axis].is_multiple_of(chunk));
    if *dims == *x.dims() && strides[last] == 1 && in_step && address(x).is_multiple_of(16) {
        return Ok(x.clone());
    }
    let repeating = || (0..last - 1).filter(|&axis| strides[axis] == 0);
    let distinct = x.view(repeating().rev().fold(*x.layout(), |layout, axis| layout.select(axis, 0)));
    let batch = &distinct.dims()[..distinct.dims().len() - 2];
    let sizes: Dims = batch.iter().chain(&dims[last - 1..]).copied().collect();
    let whole = Array::allocate(&sizes, x.dtype(), x.place())?.filled_by(|whole| {
        if *sizes != *distinct.dims() {
            fill(whole, Scalar::Int(0))?;
        }
        copy(&mut corner(whole, distinct.dims()), &distinct)
    })?;
    let layout = repeating().fold(*whole.layout(), |layout, axis| layout.insert(axis, dims[axis]));
    Ok(whole.into_view(layout))
}
