//! Linear systems, factorisations and functions of matrices.
//!
//! A large matrix is halved again and again, so that nearly all the arithmetic is in matrix products, in its own
//! element type. The smallest are worked on in `f64`. Threads share the matrices of a batch if there are enough, and
//! otherwise the products of each. The sums are the same either way.

mod cholesky;
mod decompose;
mod determinant;
mod exponential;
mod lanes;
mod lu;
mod small;
mod triangle;
mod triangular;

use super::parallel::{split, threads_for};
use crate::Result;
pub(crate) use cholesky::cholesky;
pub(crate) use decompose::decompose;
pub(crate) use determinant::determinant;
pub(crate) use exponential::matrix_exp;
pub(crate) use lu::{factorize, solve, solve_factored};
pub(crate) use triangular::solve_triangular;

/// The most rows or columns that are not halved.
const LEAF: usize = 16;

/// The first part of `n` rows or columns, which is whole leaves.
fn half(n: usize) -> usize {
    (n / 2).next_multiple_of(LEAF)
}

/// Calls `task` on ranges of a batch of matrices, each of which takes this much `work`, and tells it whether it may
/// share that work with other threads.
fn for_matrices(
    count: usize,
    work: usize,
    task: impl Fn(std::ops::Range<usize>, bool) -> Result<()> + Sync,
) -> Result<()> {
    let total = count.saturating_mul(work);
    let shares = 2 * count <= threads_for(total);
    split(count, if shares { 0 } else { total }, |matrices| task(matrices, shares))
}
