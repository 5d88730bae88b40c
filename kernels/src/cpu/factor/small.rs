//! The smallest matrices, in `f64` whatever the element type. Each step waits for the one before, so several matrices
//! go through it together, one in each lane of a vector.

use std::ops::Range;

use super::lanes::{Batch, LANES, Table, first_lane, groups};
use crate::cpu::number::Real;
use crate::cpu::simd::{Floats, vectorize};
use crate::pool::Scratch;
use crate::{Error, Result};

/// Writes the solutions `x` of systems with `n` unknowns, and this many `columns` of right-hand sides.
///
/// # Safety
///
/// The matrices must be valid and hold `f32` or `f64`, and nothing else may be using the results.
pub(super) unsafe fn solve(
    batch: Range<usize>,
    [x, a, b]: [Batch<'_>; 3],
    n: usize,
    columns: usize,
) -> Result<()> {
    let width = n + columns;
    let memory = Scratch::of::<[f64; LANES]>(n * width)?;
    let room = memory.start::<f64>();
    // SAFETY: the caller vouches for the matrices, which fit the table.
    unsafe {
        vectorize!(f64, |zero| {
            let table = Table { start: room.cast(), width };
            for group in groups(batch, zero.lanes()) {
                Table::load(table, group, a, [n, n]);
                table.part(0, n).load(group, b, [n, columns]);
                let (least_pivot, _) = eliminate(zero, table, n);
                if let Some(lane) = first_lane(least_pivot.if_equal(zero, zero.splat(1.0), zero)) {
                    return Err(Error::Singular(group.first + lane));
                }
                substitute(table, n);
                table.part(0, n).store(group, x, [n, columns]);
            }
            Ok(())
        })
    }
}

/// Makes the first `n` columns an upper triangle. It returns the least size of a pivot, and -1 where the number of
/// exchanges is odd, or else 1.
#[inline(always)]
pub(super) unsafe fn eliminate<V: Floats<f64>>(zero: V, table: Table<V>, n: usize) -> (V, V) {
    let (infinity, width) = (zero.splat(f64::INFINITY), table.width);
    // If the compiler saw that entries may stay where they are, it would use masked stores, which are slow on some
    // processors.
    let (mut least, mut sign, written) = (infinity, zero.splat(1.0), std::hint::black_box(table));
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
                sign = greatest.if_less(size, zero - sign, sign);
                greatest = greatest.max(size);
            }
            least = least.min(greatest);
            for row in step + 1..n {
                let factor = greatest.unless_zero(table.get(row, step) / table.get(step, step));
                for column in step + 1..width {
                    table.set(row, column, table.get(row, column) - factor * table.get(step, column));
                }
            }
        }
    }
    (least, sign)
}

/// After [`eliminate`], turns the columns from `n` on into the solutions.
#[inline(always)]
pub(super) unsafe fn substitute<V: Floats<f64>>(table: Table<V>, n: usize) {
    // SAFETY: the caller has filled `n` rows.
    unsafe {
        for row in (0..n).rev() {
            for column in n..table.width {
                let mut rest = table.get(row, column);
                for known in (row + 1..n).rev() {
                    rest = rest - table.get(row, known) * table.get(known, column);
                }
                table.set(row, column, rest / table.get(row, row));
            }
        }
    }
}

/// Writes the factors `l` of lower triangles with `n` rows.
///
/// # Safety
///
/// As for [`solve`], and they must hold `T`. A result may take the place of its operand.
pub(super) unsafe fn cholesky<T: Real>(batch: Range<usize>, [l, a]: [Batch<'_>; 2], n: usize) -> Result<()> {
    // An odd width keeps the entries of a column out of each other's cache sets.
    let (Range { start, end }, width) = (batch, n | 1);
    let memory = Scratch::of::<[f64; LANES]>(n * width)?;
    let room = memory.start::<f64>();
    // SAFETY: as in `solve`. Idle lanes repeat the last.
    unsafe {
        vectorize!(f64, |zero| {
            let table = Table { start: room.cast(), width };
            for first in (start..end).step_by(zero.lanes()) {
                for lane in 0..zero.lanes() {
                    let a = a.at((first + lane).min(end - 1));
                    (0..n).for_each(|row| table.put::<T>(lane, [row, 0], a, row + 1));
                }
                if let Some(lane) = first_lane(factor(zero, table, n)) {
                    return Err(Error::NotPositiveDefinite(first + lane));
                }
                for lane in 0..zero.lanes().min(end - first) {
                    let l = l.at(first + lane);
                    (0..n).for_each(|row| table.take::<T>(lane, [row, 0], l, n));
                }
            }
            Ok(())
        })
    }
}

/// Turns a lower triangle into its factor, with zeros above. It returns 1 where there is none, and 0 elsewhere.
#[inline(always)]
unsafe fn factor<V: Floats<f64>>(zero: V, table: Table<V>, n: usize) -> V {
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
    failures
}
