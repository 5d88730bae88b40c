//! Launches the kernel that takes hidden pairs out of a product of attention's weights.

use crate::cuda::kernel::File;
use crate::plan::cuda::{Argument, tiles};
use crate::{Array, Dims, Result, VisibleProduct};

/// `TILE` in `attention_repair.cu`.
const TILE: usize = 16;

/// `Matrix` in `attention_repair.cu`.
struct Matrix<'a>(Option<&'a Array>);

impl Argument for Matrix<'_> {
    fn pack(&self, words: &mut Vec<u64>) {
        self.0.pack(words);
        self.0.and_then(|array| array.layout().strides().last_chunk()).unwrap_or(&[0; 2]).pack(words);
    }
}

/// Sums again each element of `out`, the plain product, that is not finite. The GPU decides which those are.
pub(crate) fn repair_product(out: &mut Array, product: &VisibleProduct<'_>) -> Result<()> {
    let &VisibleProduct { weights, values, mask, diagonals } = product;
    let (batch, &[m, n]) = out.dims().split_last_chunk().expect("a matrix has two axes");
    let (k, operands) = (values.dims()[batch.len()], [Some(&*out), Some(weights), Some(values), mask]);
    let strides = operands.map(|operand| match operand {
        Some(operand) => operand.layout().strides()[..batch.len()].into(),
        None => Dims::filled(0, batch.len()),
    });
    let (tiles, grid) = tiles(batch.into(), strides.into(), [m, n], TILE);
    let (matrices, diagonals) = (operands.map(Matrix), diagonals.map(i64::cast_unsigned));
    let kernel = File::AttentionRepair.of(out.dtype());
    // SAFETY: the walk and the matrices follow the four layouts.
    unsafe { kernel.launch(out.place(), grid, &[&matrices, &diagonals, &tiles, &m, &k, &n]) }
}
