//! Kernels over batches of matrices.

use std::sync::atomic::Ordering;

use super::driver::command::Command;
use super::driver::cublas;
use super::fill::{copy, fill};
use super::fused::strides_of;
use super::gpu::Gpu;
use super::kernel::File;
use super::launch::address;
use super::status::Status;
use crate::plan::cuda::{Argument, Call, Gemm, Grid, Route, Team, Walk, result_strides, tiles};
use crate::plan::{Matrix, Product};
use crate::{Array, DType, Decomposition, Determinant, Error, MatrixHalf, Parts, Result, Scalar};

/// `TILE` in `matmul.cu`.
const TILE: usize = 16;

/// `out` may hold `f32` where the operands hold half precision.
pub(crate) fn matmul(out: &mut Array, a: &Array, b: &Array) -> Result<()> {
    match Route::of(a.layout(), b.layout()) {
        Route::Empty => fill(out, Scalar::Int(0)),
        Route::Blas(gemm) if a.dtype().is_float() => multiply_with_cublas(out, a, b, &gemm),
        Route::Copy(0) if a.dtype().is_float() => matmul(out, &a.copy()?, b),
        Route::Copy(_) if a.dtype().is_float() => matmul(out, a, &b.copy()?),
        Route::CopyMatrices if a.dtype().is_float() => matmul(out, a, &b.copy_distinct(b.dims().len() - 2)?),
        _ => multiply_in_tiles(out, a, b),
    }
}

/// Runs `gemm`, the plan for the layouts of `a` and `b`.
fn multiply_with_cublas(out: &mut Array, a: &Array, b: &Array, gemm: &Gemm) -> Result<()> {
    let gpu = Gpu::at(out.place())?;
    let (arrays, tf32) = ([a, b, &*out], gpu.tf32.load(Ordering::Relaxed));
    gemm.calls().try_for_each(|Call { offsets, batch }| {
        let addresses =
            [0, 1, 2].map(|of| address(arrays[of]) + (offsets[of] * arrays[of].dtype().size()) as u64);
        let product = cublas::Product::new(gemm, batch, addresses, arrays.map(Array::dtype), tf32);
        gpu.submit(Command::Product(product))
    })
}

impl Argument for (&Array, Matrix) {
    fn pack(&self, words: &mut Vec<u64>) {
        self.0.pack(words);
        [self.1.row, self.1.column].pack(words);
    }
}

fn multiply_in_tiles(out: &mut Array, a: &Array, b: &Array) -> Result<()> {
    let product = Product::new(a.layout(), b.layout());
    let Product { batch, batch_strides: [left, right], m, k, n, .. } = product;
    let (tiles, grid) = tiles(batch, vec![result_strides(&product), left, right], [m, n], TILE);
    let kernel = File::Matmul.converting(a.dtype(), out.dtype());
    // SAFETY: the walk and the matrices follow the three layouts.
    unsafe { kernel.launch(out.place(), grid, &[out, &(a, product.a), &(b, product.b), &tiles, &m, &k, &n]) }
}

/// `out` is the row-major product of `operands`, of which the one at `gradient` is a gradient.
pub(crate) fn mend_product(out: &mut Array, operands: [&Array; 2], gradient: usize) -> Result<()> {
    let (rank, sides) = (out.dims().len(), [gradient, 1 - gradient]);
    // The summed axis of each operand stands where the result has the other operand's own axis.
    let mut strides = sides.map(|side| strides_of(operands[side]));
    let steps = [0, 1].map(|at| std::mem::take(&mut strides[at][rank - 1 - sides[at]]));
    let kernel = File::MendProduct.converting(operands[0].dtype(), out.dtype());
    let starts = Walk::new(out.dims().into(), strides.into());
    let (grid, len) = (Grid::flat(starts.count().div_ceil(kernel.width())), operands[0].dims()[rank - 1]);
    // SAFETY: the walk and the steps follow the operands' layouts, and `out` has an element for each stop.
    unsafe {
        kernel.launch(
            out.place(),
            grid,
            &[out, operands[sides[0]], operands[sides[1]], &starts, &len, &steps],
        )
    }
}

/// The number of matrices in `array`, their rows and columns, and a launch with a block for each.
fn one_block_each(array: &Array) -> ([usize; 3], Team, Grid) {
    let (batch, &[n, m]) = array.dims().split_last_chunk().expect("a matrix has two axes");
    let (count, block) = (batch.iter().product(), Team::whole_block(n * n.max(m)));
    ([count, n, m], block, Grid { blocks: count, splits: 1, threads: block.lanes })
}

pub(crate) fn solve(out: &mut Array, a: &Array, b: &Array) -> Result<()> {
    copy(out, b)?;
    let (scratch, status, (sizes, block, grid)) = (a.copy()?, Status::new(a.place())?, one_block_each(out));
    // SAFETY: `out` and `scratch` are contiguous, and have these sizes.
    unsafe {
        File::Solve.of(a.dtype()).launch(a.place(), grid, &[&status.0, out, &scratch, &sizes, &block])
    }?;
    status.or_fail(Error::Singular)
}

pub(crate) fn cholesky(out: &mut Array, a: &Array) -> Result<()> {
    copy(out, a)?;
    let (status, ([count, n, _], _, grid)) = (Status::new(a.place())?, one_block_each(out));
    // SAFETY: `out` is contiguous, and has these sizes.
    unsafe { File::Cholesky.of(a.dtype()).launch(a.place(), grid, &[&status.0, out, &count, &n]) }?;
    status.or_fail(Error::NotPositiveDefinite)
}

pub(crate) fn solve_triangular(out: &mut Array, a: &Array, b: &Array, half: MatrixHalf) -> Result<()> {
    copy(out, b)?;
    let (matrices, (sizes, _, grid)) = (contiguous(a)?, one_block_each(out));
    let kernel = File::SolveTriangular.of(a.dtype());
    // SAFETY: `out` and `matrices` are contiguous, and have these sizes.
    unsafe { kernel.launch(a.place(), grid, &[out, &matrices, &sizes, &half.is_lower, &half.is_unit]) }
}

fn contiguous(a: &Array) -> Result<Array> {
    if a.layout().is_contiguous() { Ok(a.clone()) } else { a.copy() }
}

/// This many `f64` for each matrix of `a`.
fn scratch(a: &Array, count: usize, each: usize) -> Result<Array> {
    Array::allocate(&[count, each], DType::F64, a.place())
}

pub(crate) fn determinant(out: &mut Array, a: &Array, wanted: Determinant) -> Result<()> {
    let ([count, n, _], block, grid) = one_block_each(a);
    let (matrices, room) =
        (contiguous(a)?, scratch(a, count, n * n * if wanted.is_matrix() { 2 } else { 1 })?);
    let kernel = File::Determinant.of(a.dtype());
    // SAFETY: all three arrays are contiguous, and have the sizes that go with `wanted`.
    unsafe { kernel.launch(a.place(), grid, &[out, &matrices, &room, &[count, n, wanted as usize], &block]) }
}

pub(crate) fn matrix_exp(out: &mut Array, a: &Array) -> Result<()> {
    let ([count, n, _], block, grid) = one_block_each(a);
    let (matrices, room) = (contiguous(a)?, scratch(a, count, 3 * n * n)?);
    // SAFETY: all three arrays are contiguous, and have these sizes.
    unsafe {
        File::MatrixExp.of(a.dtype()).launch(a.place(), grid, &[out, &matrices, &room, &[count, n], &block])
    }
}

pub(crate) fn decompose(out: &mut Parts, a: &Array, method: Decomposition) -> Result<()> {
    let [count, m, n] = one_block_each(a).0;
    let (k, block) = (m.min(n), Team::whole_block(m * n));
    let (grid, each) = (Grid { blocks: count, splits: 1, threads: block.lanes }, 2 * m * n + k * (k + 4));
    let (matrices, room) = (contiguous(a)?, scratch(a, count, each)?);
    let parts = [&out.left, &out.values, &out.right].map(Option::as_ref);
    let sizes = [each, count, m, n, method as usize];
    // SAFETY: all the arrays are contiguous, and the parts are those that the method writes.
    unsafe {
        File::Decompose.of(a.dtype()).launch(a.place(), grid, &[&parts, &matrices, &room, &sizes, &block])
    }
}
