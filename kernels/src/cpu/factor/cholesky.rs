//! Cholesky factors, computed where the result lies.

use super::lanes::Batch;
use super::triangle::Triangle;
use super::{LEAF, for_matrices, half, small};
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::number::Real;
use crate::cpu::parallel::split;
use crate::cpu::product::subtract_product;
use crate::{Array, DType, Result};

/// The rows or columns of a triangle that are taken together, as a rectangle.
const BAND: usize = 64;

pub(crate) fn cholesky(out: &mut Array, a: &Array) -> Result<()> {
    if a.dtype() == DType::F64 { run::<f64>(out, a) } else { run::<f32>(out, a) }
}

fn run<T: Real>(out: &Array, a: &Array) -> Result<()> {
    let n = a.dims()[a.dims().len() - 1];
    for_matrices(out.layout().count() / (n * n), (n * n).saturating_mul(16 + n / 32), |matrices, shares| {
        if n <= 2 * LEAF {
            let (out, a) = (Batch::of(out), Batch::of(a));
            // SAFETY: the matrices lie inside their arrays, and no other task writes these of the output.
            return unsafe { small::cholesky::<T>(matrices, [out, a], n) };
        }
        for index in matrices {
            let (l, a) = (Grid::matrix(out, index), Grid::matrix(a, index));
            // SAFETY: both matrices lie inside their arrays, and no other task writes this one of the output.
            unsafe {
                let work = if shares { n * n } else { 0 };
                split(n.div_ceil(BAND), work, |bands| {
                    for row in bands.map(|band| band * BAND) {
                        transfer(l.at(row, 0), a.at(row, 0), [BAND.min(n - row), n.min(row + BAND)]);
                        // The updates reach up to a band past the diagonal, where stale numbers could be slow.
                        for row in row..n.min(row + BAND) {
                            l.row_start::<T>(row).add(row + 1).write_bytes(0, n - row - 1);
                        }
                    }
                    Ok(())
                })?;
                factor::<T>(l, n, shares).map_err(|error| error.in_matrix(index))?;
                for row in 0..n {
                    l.row_start::<T>(row).add(row + 1).write_bytes(0, BAND.min(n - row - 1));
                }
            }
        }
        Ok(())
    })
}

/// Turns a lower triangle into its factor. It spoils up to a [`BAND`] of each row past the diagonal.
unsafe fn factor<T: Real>(l: Grid, n: usize, shares: bool) -> Result<()> {
    // SAFETY: the caller vouches for the matrix, and each unit has its own columns of it.
    unsafe {
        if n <= LEAF {
            return small::cholesky::<T>(0..1, [Batch::one(l); 2], n);
        }
        let (first, rest) = (half(n), n - half(n));
        let (below, corner) = (l.at(first, 0), l.at(first, first));
        factor::<T>(l, first, shares)?;
        Triangle { matrix: l, n: first, is_lower: true, is_unit: false }.solve::<T>(
            below.transposed(),
            rest,
            shares,
        )?;
        // Long bands and short ones alternate, so that any range of them is a fair share.
        let bands = rest.div_ceil(BAND);
        split(bands, if shares { first * rest * rest / 16 } else { 0 }, |units| {
            units.into_iter().try_for_each(|unit| {
                let at = BAND * if unit % 2 == 0 { unit / 2 } else { bands - 1 - unit / 2 };
                let (rows, size) = (below.at(at, 0), [rest - at, first, BAND.min(rest - at)]);
                subtract_product::<T>(corner.at(at, at), rows, rows.transposed(), size, false)
            })
        })?;
        factor::<T>(corner, rest, shares)
    }
}
