//! The slow paths that keep what attention hides out of its products.
//!
//! A hidden pair has a weight of zero, but zero times a NaN or an infinity is NaN. Such a leak always leaves a result
//! that is not finite, so nothing here runs until one is found.

use super::grid::{Grid, transfer};
use super::number::Real;
use super::parallel::split;
use crate::pool::Scratch;
use crate::{Array, DType, Result, VisibleProduct};

#[inline(always)]
pub(super) fn is_finite<T: Real>(x: T) -> bool {
    !x.times(T::ZERO).is_nan()
}

/// Whether all are finite. It does not stop at the first that is not, so that the compiler can use vectors.
#[inline]
pub(super) fn are_finite<T: Real>(values: &[T]) -> bool {
    values.iter().fold(true, |all, &x| all & is_finite(x))
}

/// Whether `mask` is absent, or true at this row and column.
///
/// # Safety
///
/// The place must lie within the mask.
#[inline]
pub(super) unsafe fn allows(mask: Option<Grid>, row: usize, column: usize) -> bool {
    // SAFETY: the caller vouches for the place.
    mask.is_none_or(|mask| unsafe { *mask.row_start::<u8>(row).add(column * mask.column) } != 0)
}

/// Sums again each row of `out`, the plain and row-major product, that is not finite.
pub(crate) fn repair_product(out: &mut Array, product: &VisibleProduct<'_>) -> Result<()> {
    if out.dtype() == DType::F64 { repair::<f64>(out, product) } else { repair::<f32>(out, product) }
}

fn repair<T: Real>(out: &Array, product: &VisibleProduct<'_>) -> Result<()> {
    let &VisibleProduct { weights, values, mask, diagonals: [lowest, highest] } = product;
    let (batch, &[m, n]) = out.dims().split_last_chunk().expect("a matrix has two axes");
    let k = values.dims()[batch.len()];
    split(batch.iter().product(), out.layout().count(), |matrices| {
        let memory = Scratch::of::<T>(k.saturating_mul(n))?;
        let copy = Grid::dense(memory.start::<T>(), n);
        for index in matrices {
            let [out, weights, values] = [out, weights, values].map(|array| Grid::matrix(array, index));
            let mask = mask.map(|mask| Grid::matrix(mask, index));
            // SAFETY: every place lies within its matrix, and each task has its own matrices of the output.
            unsafe {
                transfer(copy, values, [k, n]);
                for i in 0..m {
                    let sums = std::slice::from_raw_parts_mut(out.row_start::<T>(i), n);
                    if are_finite(sums) {
                        continue;
                    }
                    sums.fill(T::ZERO);
                    let in_band = |&j: &usize| (lowest..=highest).contains(&(j as i64 - i as i64));
                    for j in (0..k).filter(in_band).filter(|&j| allows(mask, i, j)) {
                        let weight = *weights.row_start::<T>(i).add(j * weights.column);
                        let row = std::slice::from_raw_parts(copy.row_start::<T>(j), n);
                        sums.iter_mut().zip(row).for_each(|(sum, &x)| *sum = sum.plus(weight.times(x)));
                        if weight.is_nan() {
                            break;
                        }
                    }
                }
            }
        }
        Ok(())
    })
}
