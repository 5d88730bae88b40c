//! Attention: one tensor-core kernel where the GPU, the type and the width allow it, and products of cuBLAS elsewhere.

// Each uses only those before it.
mod dropout;
mod padding;

mod repair;

mod composed;
mod fused;

use crate::plan::cuda::Pass;
use crate::{Array, Attention, Result, Trace};

pub(crate) fn attention(out: &mut Array, task: &Attention<'_>) -> Result<()> {
    match fused::tiling(task, Pass::Forward, false)? {
        Some(tiling) => fused::forward(out, None, task, tiling),
        None => composed::forward(out, task),
    }
}

/// Runs attention and keeps what its fused gradients need. Where there are none, it does nothing.
pub(crate) fn trace_attention(task: &Attention<'_>, dims: &[usize]) -> Result<Option<Trace>> {
    let (Some(tiling), Some(_)) =
        (fused::tiling(task, Pass::Forward, false)?, fused::tiling(task, Pass::Keys, false)?)
    else {
        return Ok(None);
    };
    let denominators = fused::allocate_denominators(dims[..dims.len() - 1].iter().product(), task.q.place())?;
    let mixed = Array::allocate(dims, task.q.dtype(), task.q.place())?
        .filled_by(|out| fused::forward(out, Some(&denominators), task, tiling))?;
    Ok(Some(Trace { mixed, denominators }))
}

pub(crate) use dropout::kept_weights;
pub(crate) use fused::gradients as attention_gradients;
pub(crate) use repair::repair_product;
