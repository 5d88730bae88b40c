//! The smallest matrices, in `f64` whatever the element type. Each step waits for the one before, so several matrices
//! go through it together, one in each lane of a vector.

use std::ops::Range;

use crate::cpu::grid::Grid;
use crate::cpu::number::Real;
use crate::cpu::simd::{Floats, vectorize};
use crate::plan::offset_at;
use crate::pool::Scratch;
use crate::{Array, Error, Result};

/// The most lanes of `f64`.
const LANES: usize = 8;

/// The matrices of an array.
#[derive(Clone, Copy)]
pub(super) struct Batch<'a> {
    first: Grid,
    dims: &'a [usize],
    strides: &'a [usize],
}

impl<'a> Batch<'a> {
    pub(super) fn of(array: &'a Array) -> Self {
        let rank = array.dims().len() - 2;
        Self {
            first: Grid::matrix(array, 0),
            dims: &array.dims()[..rank],
            strides: &array.layout().strides()[..rank],
        }
    }

    pub(super) fn one(first: Grid) -> Self {
        Self { first, dims: &[], strides: &[] }
    }

    #[inline(always)]
    fn at(&self, index: usize) -> Grid {
        self.first.skip(offset_at(index, self.dims, self.strides))
    }
}

/// A matrix whose entries are vectors.
#[derive(Clone, Copy)]
struct Table<V> {
    start: *mut V,
    width: usize,
}

impl<V: Floats<f64>> Table<V> {
    #[inline(always)]
    fn at(self, row: usize, column: usize) -> *mut f64 {
        self.start.cast::<f64>().wrapping_add((row * self.width + column) * V::LANES)
    }

    /// # Safety
    ///
    /// Every lane of the entry must have been written.
    #[inline(always)]
    unsafe fn get(self, row: usize, column: usize) -> V {
        // SAFETY: the caller vouches for the entry, and a table is made only beside a vector.
        unsafe { V::zero().load(self.at(row, column), V::LANES) }
    }

    #[inline(always)]
    unsafe fn set(self, row: usize, column: usize, value: V) {
        // SAFETY: the caller vouches for the entry.
        unsafe { value.store(self.at(row, column), V::LANES) }
    }

    /// Copies the first `len` entries of a matrix's row into one lane of the same row here, from column `first` on.
    #[inline(always)]
    unsafe fn put<T: Real>(self, lane: usize, [row, first]: [usize; 2], from: Grid, len: usize) {
        for j in 0..len {
            // SAFETY: the caller vouches for both rows.
            unsafe {
                *self.at(row, first + j).add(lane) = (*from.row_start::<T>(row).add(j * from.column)).to_f64()
            };
        }
    }

    /// Undoes [`put`](Self::put), into a matrix whose rows are slices.
    #[inline(always)]
    unsafe fn take<T: Real>(self, lane: usize, [row, first]: [usize; 2], to: Grid, len: usize) {
        for j in 0..len {
            // SAFETY: the caller vouches for both rows.
            unsafe { *to.row_start::<T>(row).add(j) = T::of(*self.at(row, first + j).add(lane)) };
        }
    }
}

/// Writes the solutions `x` of systems with `n` unknowns, and this many `columns` of right-hand sides.
///
/// # Safety
///
/// The matrices must be valid and hold `T`, and nothing else may be using the results.
pub(super) unsafe fn solve<T: Real>(
    batch: Range<usize>,
    [x, a, b]: [Batch<'_>; 3],
    n: usize,
    columns: usize,
) -> Result<()> {
    let (Range { start, end }, width) = (batch, n + columns);
    let memory = Scratch::of::<[f64; LANES]>(n * width)?;
    let room = memory.start::<f64>();
    // SAFETY: the caller vouches for the matrices, which fit the table. Idle lanes repeat the last.
    unsafe {
        vectorize!(f64, |zero| {
            let table = Table { start: room.cast(), width };
            for first in (start..end).step_by(zero.lanes()) {
                for lane in 0..zero.lanes() {
                    let index = (first + lane).min(end - 1);
                    let (a, b) = (a.at(index), b.at(index));
                    for row in 0..n {
                        table.put::<T>(lane, [row, 0], a, n);
                        table.put::<T>(lane, [row, n], b, columns);
                    }
                }
                eliminate(zero, table, n)?;
                for lane in 0..zero.lanes().min(end - first) {
                    let x = x.at(first + lane);
                    (0..n).for_each(|row| table.take::<T>(lane, [row, n], x, columns));
                }
            }
            Ok(())
        })
    }
}

/// Turns the columns from `n` on into the solutions.
#[inline(always)]
unsafe fn eliminate<V: Floats<f64>>(zero: V, table: Table<V>, n: usize) -> Result<()> {
    let (infinity, width) = (zero.splat(f64::INFINITY), table.width);
    // If the compiler saw that entries may stay where they are, it would use masked stores, which are slow on some
    // processors.
    let (mut least, written) = (infinity, std::hint::black_box(table));
    // SAFETY: the caller has filled `n` rows.
    unsafe {
        for step in 0..n {
            // Each row in turn takes the pivot's place if its entry is greater. NaN counts as infinite.
            let mut greatest = table.get(step, step).abs().min(infinity);
            for row in step + 1..n {
                let size = table.get(row, step).abs().min(infinity);
                for column in step..width {
                    let (top, other) = (table.get(step, column), table.get(row, column));
                    written.set(step, column, greatest.if_less(size, other, top));
                    written.set(row, column, greatest.if_less(size, top, other));
                }
                greatest = greatest.max(size);
            }
            least = least.min(greatest);
            for row in step + 1..n {
                let factor = table.get(row, step) / table.get(step, step);
                for column in step + 1..width {
                    table.set(row, column, table.get(row, column) - factor * table.get(step, column));
                }
            }
        }
        for row in (0..n).rev() {
            for column in n..width {
                let mut rest = table.get(row, column);
                for known in (row + 1..n).rev() {
                    rest = rest - table.get(row, known) * table.get(known, column);
                }
                table.set(row, column, rest / table.get(row, row));
            }
        }
    }
    if least.across(V::min).head() == 0.0 { Err(Error::Singular) } else { Ok(()) }
}

/// Writes the factors `l` of lower triangles with `n` rows.
///
/// # Safety
///
/// As for [`solve`]. A result may take the place of its operand.
pub(super) unsafe fn cholesky<T: Real>(batch: Range<usize>, [l, a]: [Batch<'_>; 2], n: usize) -> Result<()> {
    // An odd width keeps the entries of a column out of each other's cache sets.
    let (Range { start, end }, width) = (batch, n | 1);
    let memory = Scratch::of::<[f64; LANES]>(n * width)?;
    let room = memory.start::<f64>();
    // SAFETY: as in `solve`.
    unsafe {
        vectorize!(f64, |zero| {
            let table = Table { start: room.cast(), width };
            for first in (start..end).step_by(zero.lanes()) {
                for lane in 0..zero.lanes() {
                    let a = a.at((first + lane).min(end - 1));
                    (0..n).for_each(|row| table.put::<T>(lane, [row, 0], a, row + 1));
                }
                factor(zero, table, n)?;
                for lane in 0..zero.lanes().min(end - first) {
                    let l = l.at(first + lane);
                    (0..n).for_each(|row| table.take::<T>(lane, [row, 0], l, n));
                }
            }
            Ok(())
        })
    }
}

/// Turns a lower triangle into its factor, with zeros above.
#[inline(always)]
unsafe fn factor<V: Floats<f64>>(zero: V, table: Table<V>, n: usize) -> Result<()> {
    let (one, mut failures) = (zero.splat(1.0), zero);
    // SAFETY: the caller has filled the triangle.
    unsafe {
        for column in 0..n {
            let mut inverse = one;
            for row in column..n {
                let mut rest = table.get(row, column);
                for known in 0..column {
                    rest = rest - table.get(row, known) * table.get(column, known);
                }
                if row == column {
                    failures = zero.if_less(rest, failures, one);
                    inverse = one / rest.sqrt();
                    table.set(row, row, rest.sqrt());
                } else {
                    table.set(row, column, rest * inverse);
                    table.set(column, row, zero);
                }
            }
        }
    }
    if failures.sum() > 0.0 { Err(Error::NotPositiveDefinite) } else { Ok(()) }
}
