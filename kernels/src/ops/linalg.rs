//! Kernels over batches of matrices. Operands have equal batch sizes, which a stride of 0 can provide.

use super::{check_alike, check_countable, check_dims, check_dtype};
use crate::backend::Backend;
use crate::dims::same;
use crate::error::{ensure, invalid};
use crate::plan::Product;
use crate::{Array, DType, Dims, Layout, Result, Scalar};

/// The batch sizes, rows and columns.
#[inline]
pub(super) fn matrices<'a>(op: &str, array: &'a Array) -> Result<(&'a [usize], usize, usize)> {
    check_countable(array)?;
    match array.dims() {
        [batch @ .., rows, columns] => Ok((batch, *rows, *columns)),
        dims => Err(invalid(format_args!("{op}: sizes {dims:?} are not those of a matrix"))),
    }
}

#[inline]
pub(super) fn with_columns(array: &Array, columns: usize) -> Dims {
    let mut dims = Dims::from(array.dims());
    dims.pop();
    dims.push(columns);
    dims
}

/// Checks that `[.., m, k]` can multiply `[.., k, n]`, and returns `k` and `n`.
#[inline]
pub(super) fn chain(op: &str, a: &Array, b: &Array) -> Result<(usize, usize)> {
    check_alike(op, a, b)?;
    let ((a_batch, _, k), (b_batch, rows, n)) = (matrices(op, a)?, matrices(op, b)?);
    ensure!(same(a_batch, b_batch) && k == rows, "{op}: sizes {:?} and {:?} do not fit", a.dims(), b.dims());
    Ok((k, n))
}

/// The product of `[.., m, k]` and `[.., k, n]`.
pub fn matmul(a: &Array, b: &Array) -> Result<Array> {
    matmul_as(a, b, a.dtype())
}

/// As [`matmul`], with a result of `dtype`. That is the operands' type, or `f32` if they hold half precision.
#[inline]
pub fn matmul_as(a: &Array, b: &Array, dtype: DType) -> Result<Array> {
    let (k, n) = chain("matmul", a, b)?;
    let widens = matches!((a.dtype(), dtype), (DType::F16 | DType::BF16, DType::F32));
    ensure!(widens || dtype == a.dtype(), "matmul: a product of {} cannot be {dtype}", a.dtype());
    check_dtype("dot", a.dtype(), a.dtype() != DType::Bool)?;
    let dims = with_columns(a, n);
    if k == 0 {
        return Array::full(&dims, Scalar::Int(0), dtype, a.place());
    }
    Array::allocate(&dims, dtype, a.place())?.filled_by(|out| a.place().matmul(out, a, b))
}

/// As [`matmul_as`] on a GPU, but it leaves out the terms in which the operand at `gradient`, 0 or 1, is zero. So an
/// infinity or a NaN that meets only zeros does no harm. It gives `None` on the CPU, where the caller can look first.
pub fn gradient_product(operands: [&Array; 2], gradient: usize, dtype: DType) -> Option<Result<Array>> {
    let mend = operands[0].place().mend_product()?;
    Some(
        matmul_as(operands[0], operands[1], dtype)
            .and_then(|out| out.filled_by(|out| mend(out, operands, gradient))),
    )
}

/// The product of two vectors or matrices over one axis of each, with the other axis of `a` first.
///
/// It is a short cut on the CPU, where setting up views for [`matmul`] would take longer than a small product.
/// It gives `None` for whatever it does not cover, mistakes included.
pub fn plain_product(a: &Array, a_axis: usize, b: &Array, b_axis: usize) -> Option<Result<Array>> {
    let place = a.place();
    let multiply = place.multiply()?;
    let fits = |x: &Array, axis: usize| {
        let usual = x.place() == place && x.dtype() == a.dtype() && x.dtype().is_float();
        usual
            && (axis + 1..=2).contains(&x.dims().len())
            && (1..=isize::MAX as usize).contains(&x.layout().count())
    };
    if !(fits(a, a_axis) && fits(b, b_axis) && a.dims()[a_axis] == b.dims()[b_axis]) {
        return None;
    }
    let plan = Product::over(a.layout(), a_axis, b.layout(), b_axis);
    let dims = &[plan.m, plan.n][2 - a.dims().len()..b.dims().len()];
    let out = Array::allocate(dims, a.dtype(), place);
    Some(out.and_then(|out| out.filled_by(|out| multiply(out, a, b, &plan))))
}

/// The product of `[m, k]` and the matrix whose `k` rows are the positions of the first `split` axes of `b`.
///
/// It spares the CPU a copy of an operand whose axes cannot be merged. It gives `None` where a copy is no slower,
/// and for mistakes.
pub fn product_with_axes(a: &Array, b: &Array, split: usize) -> Option<Result<Array>> {
    let place = a.place();
    let multiply = place.multiply_scattered()?;
    let fits = |x: &Array| {
        x.place() == place
            && x.dtype() == DType::F32
            && (1..=isize::MAX as usize).contains(&x.layout().count())
    };
    let (&[m, k], (rows, columns)) = (a.dims(), b.dims().split_at_checked(split)?) else { return None };
    if !(m >= 4 && fits(a) && fits(b) && rows.iter().product::<usize>() == k) {
        return None;
    }
    let n = columns.iter().product();
    let plan = Product::over(a.layout(), 1, &Layout::new(&[k, n], &[0, 0], 0), 0);
    let out = Array::allocate(&[m, n], DType::F32, place);
    Some(out.and_then(|out| out.filled_by(|out| multiply(out, a, b, split, &plan))))
}

pub(super) fn check_square(op: &'static str, a: &Array) -> Result<()> {
    let (_, rows, columns) = matrices(op, a)?;
    ensure!(rows == columns, "{op}: a {rows} by {columns} matrix is not square");
    check_dtype(op, a.dtype(), matches!(a.dtype(), DType::F32 | DType::F64))
}

/// The `x` with `a x = b`, for `a: [.., n, n]` and `b: [.., n, m]`, by elimination with partial pivoting.
pub fn solve(a: &Array, b: &Array) -> Result<Array> {
    check_square("solve", a)?;
    chain("solve", a, b)?;
    Array::allocate(b.dims(), a.dtype(), a.place())?.filled_by(|out| a.place().solve(out, a, b))
}

/// What elimination has made of some matrices. Each further solution then takes time quadratic in their size.
#[derive(Clone, Debug)]
pub struct Factors {
    /// `[.., n, n]`, with any padding after each row.
    pub(crate) triangles: Array,
    pub(crate) swaps: Array,
}

/// The factors of `a: [.., n, n]`, unless its back end would do as well to [`solve`] each time.
pub fn factorize(a: &Array) -> Result<Option<Factors>> {
    check_square("solve", a)?;
    if a.layout().count() == 0 { Ok(None) } else { a.place().factorize(a) }
}

impl Factors {
    /// As [`solve`], with the matrices that these came from, or with their transposes.
    pub fn solve(&self, b: &Array, transposed: bool) -> Result<Array> {
        check_alike("solve", &self.triangles, b)?;
        let columns = matrices("solve", b)?.2;
        check_dims("solve", b, &with_columns(&self.triangles, columns))?;
        Array::allocate(b.dims(), b.dtype(), b.place())?
            .filled_by(|out| b.place().solve_factored(out, self, b, transposed))
    }
}

/// The lower triangular `l` with `l lᵀ = a`. Only the lower triangle of `a` is read.
pub fn cholesky(a: &Array) -> Result<Array> {
    check_square("cholesky", a)?;
    Array::allocate(a.dims(), a.dtype(), a.place())?.filled_by(|out| a.place().cholesky(out, a))
}
