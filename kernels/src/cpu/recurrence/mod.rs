//! The steps of an LSTM or a GRU, forwards and backwards.
//!
//! Both passes go in *turns*. A turn multiplies what the one before has left by a part of the recurrent weight, and runs
//! the gates of those hidden units while the sums are in the cache. The weight is prepared once for all turns.

mod backward;
mod forward;
mod schedule;

pub(super) use backward::recur_back;
pub(super) use forward::recur;

use super::grid::Grid;
use crate::Array;
use crate::plan::Matrix;

/// A row-major array as a matrix whose rows are its last axis.
fn rows_of(array: &Array) -> Grid {
    Grid::of(array, Matrix { row: array.dims()[array.dims().len() - 1], column: 1 })
}

#[inline(always)]
fn address<T>(grid: Grid, row: usize, column: usize) -> *mut T {
    grid.row_start::<T>(row).wrapping_add(column)
}
