//! Batches of triangular systems.

use std::ops::Range;

use super::lanes::{Batch, LANES, Table, groups};
use super::lu::{copy, sizes, solving_work};
use super::triangle::Triangle;
use super::{LEAF, for_matrices};
use crate::cpu::grid::Grid;
use crate::cpu::number::Real;
use crate::cpu::simd::{Floats, vectorize};
use crate::pool::Scratch;
use crate::{Array, DType, MatrixHalf, Result};

pub(crate) fn solve_triangular(out: &mut Array, a: &Array, b: &Array, half: MatrixHalf) -> Result<()> {
    let ([count, n, columns], batches) = (sizes(b), [&*out, a, b]);
    let large = if a.dtype() == DType::F64 { in_strips::<f64> } else { in_strips::<f32> };
    // SAFETY: the matrices lie inside their arrays, and no other task writes these of the output.
    for_matrices(count, solving_work(n, columns), |matrices, shares| unsafe {
        if n.max(columns) <= LEAF {
            return in_lanes(matrices, batches.map(Batch::of), [n, columns], half);
        }
        for index in matrices {
            if !large(batches.map(|array| Grid::matrix(array, index)), [n, columns], half, shares)? {
                // Only this way leaves out the terms of zeros.
                in_lanes(index..index + 1, batches.map(Batch::of), [n, columns], half)?;
            }
        }
        Ok(())
    })
}

/// Returns false if the solution has a NaN that may have come from a zero and a fault in the triangle.
unsafe fn in_strips<T: Real>(
    [x, matrix, b]: [Grid; 3],
    size @ [n, columns]: [usize; 2],
    MatrixHalf { is_lower, is_unit }: MatrixHalf,
    shares: bool,
) -> Result<bool> {
    // SAFETY: the caller vouches for the matrices, of which `x` is contiguous.
    let solution = unsafe {
        copy(x, b, size, shares)?;
        Triangle { matrix, n, is_lower, is_unit }.solve::<T>(x, columns, shares)?;
        std::slice::from_raw_parts(x.row_start::<T>(0), n * columns)
    };
    // SAFETY: the entry lies inside the matrix.
    let entry = |row: usize, column: usize| unsafe { *matrix.at(row, column).row_start::<T>(0) };
    let is_finite = |row: usize| {
        (if is_lower { 0..row + 1 } else { row..n }).all(|at| entry(row, at).to_f64().is_finite())
    };
    Ok(solution.iter().fold(true, |all, unknown| all & !unknown.is_nan()) || (0..n).all(is_finite))
}

unsafe fn in_lanes(
    batch: Range<usize>,
    [x, a, b]: [Batch<'_>; 3],
    size @ [n, columns]: [usize; 2],
    half: MatrixHalf,
) -> Result<()> {
    let memory = Scratch::of::<[f64; LANES]>(n * (n + columns))?;
    let room = memory.start::<f64>();
    // SAFETY: the caller vouches for the matrices, which fit the table.
    unsafe {
        vectorize!(f64, |zero| for group in groups(batch, zero.lanes()) {
            let table = Table { start: room.cast(), width: n + columns };
            Table::load(table, group, a, [n, n]);
            table.part(0, n).load(group, b, size);
            substitute(zero, table, n, half);
            table.part(0, n).store(group, x, size);
        });
    }
    Ok(())
}

/// Turns the columns from `n` on into the solutions.
#[inline(always)]
unsafe fn substitute<V: Floats<f64>>(zero: V, table: Table<V>, n: usize, half: MatrixHalf) {
    for step in 0..n {
        let (row, known) = if half.is_lower { (step, 0..step) } else { (n - 1 - step, n - step..n) };
        // SAFETY: the caller has filled `n` rows.
        unsafe {
            let pivot = if half.is_unit { zero.splat(1.0) } else { table.get(row, row) };
            for column in n..table.width {
                let mut rest = table.get(row, column);
                for other in known.clone() {
                    let solved = table.get(other, column);
                    rest = rest - solved.unless_zero(solved * table.get(row, other));
                }
                table.set(row, column, rest.unless_zero(rest / pivot));
            }
        }
    }
}
