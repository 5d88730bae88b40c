//! The largest matrices, by `faer`, which finds vectors by divide and conquer. It runs on one thread, since its sums
//! would depend on their number. Where a function here gives `None`, the caller goes on by its own means.
//!
//! Its QR factors are not used, since they take a column for dependent well above the level of rounding.

use faer::diag::DiagMut;
use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::linalg::svd::{self, ComputeSvdVectors};
use faer::{MatMut, MatRef, Par};

use super::large::Spectrum;
use super::rows::Rows;
use crate::cpu::number::Real;
use crate::{Error, Place, Result};

/// An element type that both sides compute in.
pub(super) trait Field: Real + faer::traits::RealField {}
impl Field for f32 {}
impl Field for f64 {}

/// The fewest values for which it is called.
pub(super) const LEAST: usize = 256;

/// The matrix whose columns these rows are.
fn columns<T: Real>(rows: &Rows<T>) -> MatRef<'_, T> {
    // SAFETY: the rows are of these sizes, and stay borrowed.
    unsafe { MatRef::from_raw_parts(rows.start(0), rows.len, rows.count, 1, rows.grid().row as isize) }
}

fn columns_mut<T: Real>(rows: &mut Rows<T>) -> MatMut<'_, T> {
    let (len, count, stride) = (rows.len, rows.count, rows.grid().row);
    MatMut::from_column_major_slice_with_stride_mut(rows.all_mut(), len, count, stride)
}

fn memory(needed: StackReq) -> Result<MemBuffer> {
    MemBuffer::try_new(needed)
        .map_err(|_| Error::OutOfMemory { bytes: needed.size_bytes(), place: Place::Cpu })
}

fn spectrum<T: Real>(values: &[T], long: Rows<T>, short: Option<Rows<T>>) -> Option<Spectrum<T>> {
    let values = Vec::from_iter(values.iter().map(|value| value.to_f64()));
    values.iter().all(|value| value.is_finite()).then_some(Spectrum { values, long: Some(long), short })
}

pub(super) fn eigh<T: Field>(matrix: &Rows<T>) -> Result<Option<Spectrum<T>>> {
    let n = matrix.count;
    let (mut values, mut vectors) = (vec![T::ZERO; n], Rows::zeros(n, n)?);
    let mut room =
        memory(self_adjoint_evd_scratch::<T>(n, ComputeEigenvectors::Yes, Par::Seq, Default::default()))?;
    let outcome = self_adjoint_evd(
        columns(matrix),
        DiagMut::from_slice_mut(&mut values),
        Some(columns_mut(&mut vectors)),
        Par::Seq,
        MemStack::new(&mut room),
        Default::default(),
    );
    Ok(outcome.ok().and_then(|()| spectrum(&values, vectors, None)))
}

/// For the columns of a tall matrix.
pub(super) fn svd<T: Field>(matrix: &Rows<T>) -> Result<Option<Spectrum<T>>> {
    let (k, len, thin) = (matrix.count, matrix.len, ComputeSvdVectors::Thin);
    let (mut values, mut long, mut short) = (vec![T::ZERO; k], Rows::zeros(k, len)?, Rows::zeros(k, k)?);
    let mut room = memory(svd::svd_scratch::<T>(len, k, thin, thin, Par::Seq, Default::default()))?;
    let outcome = svd::svd(
        columns(matrix),
        DiagMut::from_slice_mut(&mut values),
        Some(columns_mut(&mut long)),
        Some(columns_mut(&mut short)),
        Par::Seq,
        MemStack::new(&mut room),
        Default::default(),
    );
    Ok(outcome.ok().and_then(|()| spectrum(&values, long, Some(short))))
}
