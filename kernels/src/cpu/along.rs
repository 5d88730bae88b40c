//! Runs a [`RowKernel`] on every row of its inputs, whatever their layouts.

use std::slice::{from_raw_parts, from_raw_parts_mut};

use super::lines::Slices;
use super::number::Number;
use crate::{Array, Result, RowKernel, RowLoop};

/// A guess at the work for one element.
const COST: usize = 16;

pub(crate) fn along_axis(
    out: &mut Array,
    kernel: &RowKernel<'_>,
    inputs: &[Array],
    axis: usize,
) -> Result<()> {
    match kernel.integers.filter(|_| !out.dtype().is_float()) {
        Some(row) => run(out, row, inputs, axis),
        None => run(out, kernel.floats, inputs, axis),
    }
}

fn run<T: Number>(out: &mut Array, row: RowLoop<'_, T>, inputs: &[Array], axis: usize) -> Result<()> {
    let (out_len, len, arity) = (out.dims()[axis], inputs[0].dims()[axis], inputs.len());
    let (slices, inputs) =
        (Slices { types: [T::HELD; 3], cost: COST, abreast: 1 }, [&inputs[0], &inputs[arity - 1]]);
    slices.run(out, &inputs[..arity], axis, &|[to, a, b], count| {
        for at in 0..count {
            // SAFETY: the rows are slices of this type and these lengths, and the output's are this call's alone.
            unsafe {
                let result = from_raw_parts_mut(to.row_start(at), out_len);
                result.fill(T::ZERO);
                row(&[a, b].map(|input| from_raw_parts(input.row_start(at), len))[..arity], result);
            }
        }
        Ok(())
    })
}
