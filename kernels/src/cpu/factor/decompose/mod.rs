//! QR factors, singular values and the eigenvalues of symmetric matrices.
//!
//! | Matrices | Method |
//! |---|---|
//! | small, several at once in `f64` | Householder reflections and Jacobi rotations, in `small` |
//! | others, one at a time in their own type | reflections down to a triangle or a band, and then shifted QR steps, in `large` |
//! | the largest, if their vectors are wanted and the feature `faer` is on | divide and conquer, in `with_faer` |
//!
//! Each matrix is first scaled by a power of two that brings its largest element to about 1. Its columns are stored
//! as rows, since all the work is along them.

mod band;
mod jacobi;
mod large;
mod reflections;
mod rotations;
mod rows;
mod small;
#[cfg(feature = "faer")]
mod with_faer;

use super::for_matrices;
use super::lu::sizes;
use crate::{Array, DType, Decomposition, Parts, Result};

/// The most entries on the shorter and on the longer side of a small matrix.
const SMALL: [usize; 2] = [12, 64];
/// An entry that is at least this share of a vector's largest counts as equal to that, when the sign is chosen.
const NEARLY: f64 = 0.999;

pub(crate) fn decompose(out: &mut Parts, a: &Array, method: Decomposition) -> Result<()> {
    let ([count, m, n], out) = (sizes(a), &*out);
    let (k, cost) = (m.min(n), if method == Decomposition::Qr { 1 } else { 8 });
    let large = if a.dtype() == DType::F64 { large::decompose::<f64> } else { large::decompose::<f32> };
    // SAFETY: the matrices lie inside their arrays, and no other task writes these of the outputs.
    for_matrices(count, (m * n).saturating_mul(cost * (16 + k / 4)), |mut matrices, shares| unsafe {
        if k <= SMALL[0] && m.max(n) <= SMALL[1] {
            return small::decompose(matrices, out, a, method);
        }
        matrices.try_for_each(|index| large(index, out, a, method, shares))
    })
}
