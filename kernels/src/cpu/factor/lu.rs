//! Elimination with partial pivoting, as a factorisation and then two triangular systems.

use std::ops::Range;

use super::lanes::Batch;
use super::triangle::Triangle;
use super::{LEAF, for_matrices, half, small};
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::number::Real;
use crate::cpu::parallel::split;
use crate::cpu::product::subtract_product;
use crate::cpu::simd::{MAX_LANES, Vector, vectorize};
use crate::pool::Scratch;
use crate::{Array, DType, Dims, Error, Factors, Result};

/// Which triangles a matrix's factors have. A matrix that is a triangle is its own factor.
#[derive(Clone, Copy, PartialEq)]
#[repr(i64)]
enum Form {
    Both,
    Lower,
    Upper,
}

/// The factors of one matrix.
#[derive(Clone, Copy)]
pub(super) struct Lu {
    /// The upper factor, and below its diagonal the lower one.
    matrix: Grid,
    n: usize,
    /// The row that each row in turn was exchanged with, and then the [`Form`].
    swaps: *mut i64,
}

/// The distance between rows of factors. An odd number of cache lines keeps rows out of each other's cache sets.
fn stride(n: usize) -> usize {
    if n < 128 { n } else { n.next_multiple_of(32) + 16 }
}

/// The number of matrices in `b`, and their rows and columns.
pub(super) fn sizes(b: &Array) -> [usize; 3] {
    let (batch, &[n, columns]) = b.dims().split_last_chunk().expect("a matrix has two axes");
    [batch.iter().product(), n, columns]
}

pub(super) fn factoring_work(n: usize) -> usize {
    (n * n).saturating_mul(16 + n / 16)
}

pub(super) fn solving_work(n: usize, columns: usize) -> usize {
    (n * (n + 32) / 8).saturating_mul(columns.max(8))
}

pub(crate) fn solve(out: &mut Array, a: &Array, b: &Array) -> Result<()> {
    fn of<T: Real>(out: &Array, a: &Array, b: &Array) -> Result<()> {
        let [count, n, columns] = sizes(b);
        for_matrices(count, factoring_work(n).saturating_add(solving_work(n, columns)), |matrices, shares| {
            if n.max(columns) <= LEAF {
                // SAFETY: the matrices lie inside their arrays, and no other task writes these of the output.
                return unsafe { small::solve(matrices, [out, a, b].map(Batch::of), n, columns) };
            }
            let (lu, _memory) = Lu::with_memory::<T>(n)?;
            // SAFETY: the memory holds the factors, and no other task writes these matrices of the output.
            matrices.into_iter().try_for_each(|index| unsafe {
                lu.factorize::<T>(Grid::matrix(a, index), shares).map_err(|error| error.in_matrix(index))?;
                lu.solve::<T>(Grid::matrix(out, index), Grid::matrix(b, index), columns, false, shares)
            })
        })
    }
    if a.dtype() == DType::F64 { of::<f64>(out, a, b) } else { of::<f32>(out, a, b) }
}

/// It declines the smallest matrices, which are as quick to eliminate again.
pub(crate) fn factorize(a: &Array) -> Result<Option<Factors>> {
    let [count, n, _] = sizes(a);
    if n <= LEAF {
        return Ok(None);
    }
    let batch = &a.dims()[..a.dims().len() - 2];
    let allocate = |last: [usize; 2], dtype| {
        Array::allocate(&batch.iter().copied().chain(last).collect::<Dims>(), dtype, a.place())
    };
    let factors =
        Factors { triangles: allocate([n, stride(n)], a.dtype())?, swaps: allocate([1, n + 1], DType::I64)? };
    let run = if a.dtype() == DType::F64 { Lu::factorize::<f64> } else { Lu::factorize::<f32> };
    for_matrices(count, factoring_work(n), |mut matrices, shares| {
        // SAFETY: the factors are fresh, and no other task writes those of these matrices.
        matrices.try_for_each(|index| unsafe {
            run(Lu::of(&factors, index), Grid::matrix(a, index), shares)
                .map_err(|error| error.in_matrix(index))
        })
    })?;
    Ok(Some(factors))
}

pub(crate) fn solve_factored(out: &mut Array, factors: &Factors, b: &Array, transposed: bool) -> Result<()> {
    let ([count, n, columns], out) = (sizes(b), &*out);
    let run = if b.dtype() == DType::F64 { Lu::solve::<f64> } else { Lu::solve::<f32> };
    for_matrices(count, solving_work(n, columns), |mut matrices, shares| {
        // SAFETY: `factorize` made the factors, and no other task writes these matrices of the output.
        matrices.try_for_each(|index| unsafe {
            run(
                Lu::of(factors, index),
                Grid::matrix(out, index),
                Grid::matrix(b, index),
                columns,
                transposed,
                shares,
            )
        })
    })
}

/// Whether all of a matrix below its diagonal is zero.
unsafe fn is_upper<T: Real>(matrix: Grid, n: usize) -> bool {
    // SAFETY: the caller vouches for the matrix.
    let is_zero = |row: usize, column: usize| unsafe {
        *matrix.row_start::<T>(row).add(column * matrix.column) == T::ZERO
    };
    match matrix.column {
        1 => (0..n).all(|row| (0..row).fold(true, |all, column| all & is_zero(row, column))),
        _ => (0..n).rev().all(|column| (column + 1..n).fold(true, |all, row| all & is_zero(row, column))),
    }
}

/// Exchanges two rows, which are slices, if they are two.
unsafe fn swap_rows<T>(matrix: Grid, rows: [usize; 2], len: usize) {
    if rows[0] != rows[1] {
        // SAFETY: the caller vouches for both rows.
        unsafe {
            std::ptr::swap_nonoverlapping(matrix.row_start::<T>(rows[0]), matrix.row_start(rows[1]), len)
        }
    }
}

/// Copies a matrix by bands of rows.
pub(super) unsafe fn copy(to: Grid, from: Grid, [rows, columns]: [usize; 2], shares: bool) -> Result<()> {
    const BAND: usize = 64;
    split(rows.div_ceil(BAND), if shares { 2 * rows * columns } else { 0 }, |bands| {
        for row in bands.map(|band| band * BAND) {
            // SAFETY: the caller vouches for both matrices, and each unit has its own rows.
            unsafe { transfer(to.at(row, 0), from.at(row, 0), [BAND.min(rows - row), columns]) };
        }
        Ok(())
    })
}

impl Lu {
    fn of(Factors { triangles, swaps }: &Factors, index: usize) -> Self {
        let n = sizes(triangles)[1];
        Self { matrix: Grid::matrix(triangles, index), n, swaps: Grid::matrix(swaps, index).row_start(0) }
    }

    /// Room for the factors of one matrix, which lasts as long as the memory does.
    pub(super) fn with_memory<T: Real>(n: usize) -> Result<(Self, [Scratch; 2])> {
        let (memory, swaps) = (Scratch::of::<T>(n * stride(n))?, Scratch::of::<i64>(n + 1)?);
        Ok((
            Self { matrix: Grid::dense(memory.start::<T>(), stride(n)), n, swaps: swaps.start() },
            [memory, swaps],
        ))
    }

    /// A pivot, negated if its row was exchanged. The product of all these is the determinant.
    pub(super) unsafe fn signed_pivot<T: Real>(self, at: usize) -> f64 {
        let Self { matrix, n, swaps } = self;
        // SAFETY: the caller vouches for the factors.
        unsafe {
            let pivot = (*matrix.row_start::<T>(at).add(at)).to_f64();
            if *swaps.add(n).cast::<Form>() == Form::Both && *swaps.add(at) != at as i64 {
                -pivot
            } else {
                pivot
            }
        }
    }

    /// Fills these factors with those of `a`.
    pub(super) unsafe fn factorize<T: Real>(self, a: Grid, shares: bool) -> Result<()> {
        let Self { matrix, n, swaps } = self;
        // SAFETY: the caller vouches for the matrix and the factors.
        unsafe {
            copy(matrix, a, [n, n], shares)?;
            let form = if is_upper::<T>(matrix, n) {
                Form::Upper
            } else if is_upper::<T>(matrix.transposed(), n) {
                Form::Lower
            } else {
                Form::Both
            };
            *swaps.add(n).cast() = form;
            if form == Form::Both {
                let panel = Scratch::of::<T>(LEAF * (n + 2 * MAX_LANES))?;
                return self.eliminate::<T>(0..n, panel.start(), shares);
            }
            if (0..n).any(|at| *matrix.row_start::<T>(at).add(at) == T::ZERO) {
                Err(Error::Singular(0))
            } else {
                Ok(())
            }
        }
    }

    /// Eliminates these columns, from which all earlier ones have been taken out.
    unsafe fn eliminate<T: Real>(
        self,
        Range { start, end }: Range<usize>,
        panel: *mut T,
        shares: bool,
    ) -> Result<()> {
        let Self { matrix, n, swaps } = self;
        let corner = matrix.at(start, start);
        // SAFETY: the caller vouches for the factors, and for a panel of `LEAF` padded columns.
        unsafe {
            if end - start > LEAF {
                let (first, middle) = (half(end - start), start + half(end - start));
                let (beside, below) = (matrix.at(start, middle), matrix.at(middle, start));
                self.eliminate(start..middle, panel, shares)?;
                Triangle { matrix: corner, n: first, is_lower: true, is_unit: true }.solve::<T>(
                    beside,
                    end - middle,
                    shares,
                )?;
                let size = [n - middle, first, end - middle];
                subtract_product::<T>(matrix.at(middle, middle), below, beside, size, shares)?;
                return self.eliminate(middle..end, panel, shares);
            }
            let size @ [rows, columns] = [n - start, end - start];
            let panel = Grid::dense(panel, rows.next_multiple_of(MAX_LANES) | MAX_LANES);
            for column in 0..columns {
                panel.row_start::<T>(column).add(rows).write_bytes(0, panel.row - rows);
            }
            transfer(panel.transposed(), corner, size);
            let pivots = vectorize!(T, |zero| eliminate_panel::<T, _>(zero, panel, size))?;
            for (row, pivot) in (start..end).zip(pivots) {
                *swaps.add(row) = (start + pivot) as i64;
                swap_rows::<T>(matrix, [row, start + pivot], n);
            }
            transfer(corner, panel.transposed(), size);
        }
        Ok(())
    }

    /// Writes the solution for `b`, of the matrix or its transpose, to `x`, whose rows are slices.
    pub(super) unsafe fn solve<T: Real>(
        self,
        x: Grid,
        b: Grid,
        columns: usize,
        transposed: bool,
        shares: bool,
    ) -> Result<()> {
        let Self { matrix, n, swaps } = self;
        // SAFETY: the caller vouches for the factors and both matrices.
        unsafe {
            let form = *swaps.add(n).cast::<Form>();
            let solve = |is_lower: bool| {
                let triangle = Triangle { matrix, n, is_lower, is_unit: is_lower && form == Form::Both };
                if transposed { triangle.transposed() } else { triangle }.solve::<T>(x, columns, shares)
            };
            let swap = |row: usize| swap_rows::<T>(x, [row, *swaps.add(row) as usize], columns);
            copy(x, b, [n, columns], shares)?;
            if form != Form::Both {
                return solve(form == Form::Lower);
            }
            if !transposed {
                (0..n).for_each(swap);
            }
            solve(!transposed)?;
            solve(transposed)?;
            if transposed {
                (0..n).rev().for_each(swap);
            }
        }
        Ok(())
    }
}

/// Eliminates up to [`LEAF`] columns, each a row of `panel` that is padded with zeros, and returns their pivots' rows.
#[inline(always)]
unsafe fn eliminate_panel<T: Real, V: Vector<T>>(
    zero: V,
    panel: Grid,
    [rows, columns]: [usize; 2],
) -> Result<[usize; LEAF]> {
    let (all, at) = (V::LANES, |row: usize, column: usize| panel.row_start::<T>(column).wrapping_add(row));
    let (mut pivots, mut top) = ([0; LEAF], [T::ZERO; LEAF]);
    // SAFETY: the caller vouches for the columns, which are whole vectors.
    unsafe {
        for step in 0..columns {
            let pivot = pivot_of::<T, V>(zero, at(0, step), step..rows).ok_or(Error::Singular(0))?;
            pivots[step] = pivot;
            for (column, top) in top[..columns].iter_mut().enumerate() {
                *top = at(pivot, column).replace(*at(step, column));
                *at(step, column) = *top;
            }
            for row in ((step + 1) / all * all..rows).step_by(all) {
                let (done, old) = ((step + 1).saturating_sub(row), zero.load(at(row, step), all));
                let factors = old / zero.splat(top[step]);
                old.first(done, factors).store(at(row, step), all);
                for (column, &top) in top[..columns].iter().enumerate().skip(step + 1) {
                    let old = zero.load(at(row, column), all);
                    let new = old - factors * zero.splat(top);
                    if done > 0 { old.first(done, new) } else { new }.store(at(row, column), all);
                }
            }
        }
    }
    Ok(pivots)
}

/// The row with the greatest magnitude in a column, unless all are zero. The column is padded with zeros.
#[inline(always)]
unsafe fn pivot_of<T: Real, V: Vector<T>>(zero: V, column: *const T, rows: Range<usize>) -> Option<usize> {
    let (all, first) = (V::LANES, rows.start / V::LANES * V::LANES);
    let (mut greatest, mut places) = (zero, zero);
    let mut here = zero.pattern(|lane| T::of(lane as f64)) + zero.splat(T::of(first as f64));
    // SAFETY: the caller vouches for whole vectors.
    unsafe {
        for row in (first..rows.end).step_by(all) {
            let values = zero.first(rows.start.saturating_sub(row), zero.load(column.add(row), all));
            let sizes = values.max(zero - values);
            (places, greatest) = (greatest.if_less(sizes, here, places), sizes.max(greatest));
            here = here + zero.splat(T::of(all as f64));
        }
        let peak = greatest.across(V::max);
        if peak.head() == T::ZERO {
            return rows.into_iter().find(|&row| (*column.add(row)).is_nan());
        }
        let place = greatest.if_equal(peak, places, here).across(V::min).head().to_f64() as usize;
        Some(place.min(rows.end - 1))
    }
}
