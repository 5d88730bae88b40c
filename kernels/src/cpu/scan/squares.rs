//! Scans four rows of `f32` in one vector of `f64`, on x86-64. Squares of four columns are transposed in registers.

use std::arch::x86_64::*;

use super::loops::along;
use crate::Isa;
use crate::cpu::grid::Grid;

/// A [`Loop`](super::Loop) that leaves to [`along`] what it cannot take.
pub(super) unsafe fn by_squares<const PRODUCT: bool>(
    to: Grid,
    from: Grid,
    columns: usize,
    reverse: bool,
    carried: &mut [f64],
) {
    let suits = (to.column, from.column) == (1, 1) && columns >= 4 && Isa::current() >= Isa::Avx2;
    let (fours, rest) = carried.split_at_mut(if suits { carried.len() & !3 } else { 0 });
    let (whole, ragged) = (columns & !3, columns & 3);
    let (first, last) = if reverse { (ragged, 0) } else { (0, whole) };
    // SAFETY: the caller vouches for the rows, and there are fours only if the processor has AVX2.
    unsafe {
        if !fours.is_empty() {
            let squares = if reverse { squares::<PRODUCT, true> } else { squares::<PRODUCT, false> };
            squares(to.at(0, first), from.at(0, first), whole, fours.as_chunks_mut().0);
            if ragged > 0 {
                along::<f32, f64, PRODUCT>(to.at(0, last), from.at(0, last), ragged, reverse, fours);
            }
        }
        along::<f32, f64, PRODUCT>(to.at(fours.len(), 0), from.at(fours.len(), 0), columns, reverse, rest);
    }
}

#[target_feature(enable = "avx2")]
unsafe fn squares<const PRODUCT: bool, const REVERSE: bool>(
    to: Grid,
    from: Grid,
    columns: usize,
    carried: &mut [[f64; 4]],
) {
    let transposed = |[mut a, mut b, mut c, mut d]: [__m128; 4]| {
        _MM_TRANSPOSE4_PS(&mut a, &mut b, &mut c, &mut d);
        [a, b, c, d]
    };
    for (first, carried) in (0..).step_by(4).zip(carried) {
        // SAFETY: each square lies inside both matrices.
        unsafe {
            let mut values = _mm256_loadu_pd(carried.as_ptr());
            for square in 0..columns / 4 {
                let at = if REVERSE { columns - 4 - 4 * square } else { 4 * square };
                let load = |row: usize| _mm_loadu_ps(from.row_start::<f32>(first + row).add(at));
                let mut square = transposed([load(0), load(1), load(2), load(3)]);
                for column in if REVERSE { [3, 2, 1, 0] } else { [0, 1, 2, 3] } {
                    let elements = _mm256_cvtps_pd(square[column]);
                    values = if PRODUCT {
                        _mm256_mul_pd(values, elements)
                    } else {
                        _mm256_add_pd(values, elements)
                    };
                    square[column] = _mm256_cvtpd_ps(values);
                }
                for (row, results) in transposed(square).into_iter().enumerate() {
                    _mm_storeu_ps(to.row_start::<f32>(first + row).add(at), results);
                }
            }
            _mm256_storeu_pd(carried.as_mut_ptr(), values);
        }
    }
}
