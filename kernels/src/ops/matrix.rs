//! Triangular systems, determinants, exponentials and orthogonal factors of batches of `f32` or `f64` matrices, and the
//! cross product. None of these refuses its data, so a GPU is never waited for.

use super::linalg::{chain, check_square, matrices};
use super::{check_alike, check_axis, check_dims, check_dtype};
use crate::backend::Backend;
use crate::error::ensure;
use crate::{Array, DType, Dims, Result, Scalar};

/// The triangle of a matrix that is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatrixHalf {
    /// Whether it lies below the diagonal.
    pub is_lower: bool,
    /// Whether the diagonal counts as ones.
    pub is_unit: bool,
}

/// The `x` with `a x = b`, for a triangle of `a: [.., n, n]` and `b: [.., n, m]`.
///
/// An unknown that is 0 adds nothing to the others, and a side of 0 stays 0, even if `a` holds an infinity or a NaN.
pub fn solve_triangular(a: &Array, b: &Array, half: MatrixHalf) -> Result<Array> {
    check_square("solve_triangular", a)?;
    chain("solve_triangular", a, b)?;
    Array::allocate(b.dims(), a.dtype(), a.place())?
        .filled_by(|out| a.place().solve_triangular(out, a, b, half))
}

/// What [`determinant`] gives. `determinant.cu` has the same list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Determinant {
    /// One number for each matrix.
    Value,
    /// The sign, and the logarithm of the size, along a new first axis.
    SignAndLog,
    /// The slope of the value, transposed. A singular matrix has one too.
    Adjugate,
    /// The slope of the logarithm, transposed. That of a singular matrix is not finite.
    Inverse,
}

impl Determinant {
    pub(crate) fn is_matrix(self) -> bool {
        matches!(self, Self::Adjugate | Self::Inverse)
    }
}

/// The determinants of `a: [.., n, n]` or their slopes, by elimination with partial pivoting.
pub fn determinant(a: &Array, wanted: Determinant) -> Result<Array> {
    check_square("det", a)?;
    let (batch, n, _) = matrices("det", a)?;
    let mut dims = Dims::from(if wanted.is_matrix() { a.dims() } else { batch });
    if wanted == Determinant::SignAndLog {
        dims.insert(0, 2);
    }
    if n > 0 {
        return Array::allocate(&dims, a.dtype(), a.place())?
            .filled_by(|out| a.place().determinant(out, a, wanted));
    }
    let full = |dims: &[usize], value| Array::full(dims, Scalar::Int(value), a.dtype(), a.place());
    if wanted != Determinant::SignAndLog {
        return full(&dims, 1);
    }
    dims[0] = 1;
    super::concat([full(&dims, 1)?, full(&dims, 0)?].iter(), 0)
}

/// The exponentials of `a: [.., n, n]`. That of a matrix with an element that is not finite is all NaN.
pub fn matrix_exp(a: &Array) -> Result<Array> {
    check_square("matrix_exp", a)?;
    Array::allocate(a.dims(), a.dtype(), a.place())?.filled_by(|out| a.place().matrix_exp(out, a))
}

/// A way to take a matrix apart. `decompose.cu` has the same list.
///
/// In each column on the left of `Svd` and `Eigh`, the first entry that is within 0.1% of the largest size is positive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decomposition {
    /// Orthonormal columns on the left, and on the right an upper triangle whose diagonal is not negative.
    Qr,
    /// Orthonormal columns, singular values in descending order, and orthonormal rows.
    Svd,
    /// Those values alone.
    SingularValues,
    /// Eigenvectors on the left, and eigenvalues in ascending order. Only the lower triangle is read.
    Eigh,
    /// Those values alone.
    Eigenvalues,
}

impl Decomposition {
    /// Whether it is for symmetric matrices.
    pub fn is_symmetric(self) -> bool {
        matches!(self, Self::Eigh | Self::Eigenvalues)
    }
}

/// The factors that a [`Decomposition`] has, of `[.., m, n]`. The lesser of those two sizes is `k`.
#[derive(Clone, Debug)]
pub struct Parts {
    /// `[.., m, k]`.
    pub left: Option<Array>,
    /// `[.., k]`.
    pub values: Option<Array>,
    /// `[.., k, n]`.
    pub right: Option<Array>,
}

/// The factors of `a: [.., m, n]`. Those of a matrix with an element that is not finite are all NaN.
pub fn decompose(a: &Array, method: Decomposition) -> Result<Parts> {
    use Decomposition::{Eigh, Qr, Svd};
    let (batch, m, n) = matrices("decompose", a)?;
    check_dtype("decompose", a.dtype(), matches!(a.dtype(), DType::F32 | DType::F64))?;
    if method.is_symmetric() {
        check_square("eigh", a)?;
    }
    let part = |is_wanted: bool, last: [usize; 2]| {
        let dims: Dims = batch.iter().copied().chain(last).collect();
        is_wanted.then(|| Array::allocate(&dims, a.dtype(), a.place())).transpose()
    };
    let k = m.min(n);
    let mut parts = Parts {
        left: part(matches!(method, Qr | Svd | Eigh), [m, k])?,
        values: part(method != Qr, [1, k])?,
        right: part(matches!(method, Qr | Svd), [k, n])?,
    };
    if a.layout().count() > 0 {
        a.place().decompose(&mut parts, a, method)?;
    }
    if let Some(values) = &mut parts.values {
        values.set_layout(values.layout().select(batch.len(), 0));
    }
    Ok(parts)
}

/// The cross products along an `axis` of size 3, without the terms in which the operand at `gradient` is zero.
///
/// It gives `None` where the caller must compose them: on a GPU.
pub fn cross(operands: [&Array; 2], axis: usize, gradient: Option<usize>) -> Result<Option<Array>> {
    let [a, b] = operands;
    check_alike("cross", a, b)?;
    check_dims("cross", b, a.dims())?;
    check_axis("cross", a, axis)?;
    ensure!(a.dims()[axis] == 3, "cross: axis {axis} of sizes {:?} is not of size 3", a.dims());
    ensure!(a.dtype() != DType::Bool, "cross: the elements are bool, and must be numbers");
    let Some(kernel) = a.place().cross() else { return Ok(None) };
    Array::allocate(a.dims(), a.dtype(), a.place())?
        .filled_by(|out| kernel(out, operands, axis, gradient))
        .map(Some)
}
