//! Copies elements from a matrix whose columns are slices to one whose rows are, on x86-64.

use std::arch::x86_64::*;

use super::grid::{Grid, transfer};
use super::{Isa, prefetch};
use crate::pool::Scratch;

/// A matrix with sides this long has more lines in use at once than the first-level cache keeps.
const LARGE: std::ops::RangeInclusive<usize> = 32..=256;

/// Whether [`transpose`] takes a matrix of this size.
#[inline]
pub(super) fn accepts<W>([rows, columns]: [usize; 2]) -> bool {
    rows * size_of::<W>() >= 16 && columns * size_of::<W>() >= 32 && Isa::current() >= Isa::Avx2
}

/// # Safety
///
/// As for [`transfer`], and [`accepts`] must hold. `N` elements of type `W` must make 16 bytes.
pub(super) unsafe fn transpose<W, const N: usize>(
    to: Grid,
    mut from: Grid,
    size @ [rows, columns]: [usize; 2],
) {
    // SAFETY: the caller vouches for both matrices, and the stage holds every column of `from`.
    unsafe {
        if N <= 4 && rows.min(columns) >= 4 * N && Isa::current() == Isa::Avx512 {
            let routine = if N == 4 { wide::<u32, 16> } else { wide::<u64, 8> };
            return by_squares(routine, [4 * N; 2], to, from, size);
        }
        // Columns that lie far apart are first brought together, which reads memory in long runs. The padding
        // keeps them out of each other's cache sets.
        let staged = LARGE.contains(&rows) && LARGE.contains(&columns) && from.column > 2 * rows;
        let column = rows.next_multiple_of(8 * N) + 4 * N;
        let stage = if staged { Scratch::of::<W>(columns * column).ok() } else { None };
        if let Some(stage) = &stage {
            let near = Grid { start: stage.start(), column, ..from };
            transfer(near.transposed(), from.transposed(), [columns, rows]);
            from = near;
        }
        by_squares(narrow::<W, N>, [N, 2 * N], to, from, size);
    }
}

/// Transposes by a `routine` that takes multiples of `unit`. The squares along the edges overlap the others.
unsafe fn by_squares(
    routine: unsafe fn(Grid, Grid, [usize; 2]),
    unit: [usize; 2],
    to: Grid,
    from: Grid,
    size: [usize; 2],
) {
    let parts = |side: usize| {
        let (len, unit) = (size[side], unit[side]);
        [(0, len & !(unit - 1)), (len - unit, unit)].into_iter().take(1 + usize::from(len & (unit - 1) != 0))
    };
    for (row, rows) in parts(0) {
        for (column, columns) in parts(1) {
            // SAFETY: as for `transfer`; the caller checked that the matrix is at least one unit in size.
            unsafe { routine(to.at(row, column), from.at(row, column), [rows, columns]) };
        }
    }
}

/// # Safety
///
/// The processor must have AVX2, and both matrices must be valid at this size: a multiple of `N` by `2 * N`.
#[target_feature(enable = "avx2")]
unsafe fn narrow<W, const N: usize>(to: Grid, from: Grid, [rows, columns]: [usize; 2]) {
    // The inner loop runs along the longer side; in a square, that writes the output in order.
    let (down, across) = ((rows / N, N, N * to.row), (columns / (2 * N), 2 * N * from.column, 2 * N));
    let (outer, inner) = if columns >= rows / 2 { (down, across) } else { (across, down) };
    let (to_row, from_column) = (to.row, from.column);
    let interleave = |a, b| match N {
        2 => (_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b)),
        4 => (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b)),
        8 => (_mm256_unpacklo_epi16(a, b), _mm256_unpackhi_epi16(a, b)),
        _ => (_mm256_unpacklo_epi8(a, b), _mm256_unpackhi_epi8(a, b)),
    };
    for line in 0..outer.0 {
        for at in 0..inner.0 {
            // SAFETY: that many rows and columns from here lie inside both matrices.
            unsafe {
                let from = from.start.cast::<W>().add(line * outer.1 + at * inner.1);
                let to = to.start.cast::<W>().add(line * outer.2 + at * inner.2);
                // Loading by halves does the cross-lane part of the transpose without the shuffle unit.
                let mut block = [_mm256_setzero_si256(); N];
                for (i, pair) in block.iter_mut().enumerate() {
                    *pair = _mm256_loadu2_m128i(
                        from.add((i + N) * from_column).cast(),
                        from.add(i * from_column).cast(),
                    );
                }
                for _ in 0..N.ilog2() {
                    let old = block;
                    for i in 0..N / 2 {
                        (block[2 * i], block[2 * i + 1]) = interleave(old[i], old[i + N / 2]);
                    }
                }
                for (i, row) in block.into_iter().enumerate() {
                    _mm256_storeu_si256(to.add(i * to_row).cast(), row);
                }
            }
        }
    }
}

/// As [`narrow`], with AVX-512 and multiples of `L` by `L`, where `L` elements make a cache line. It touches each line
/// once, which matters when a power-of-two stride leaves the cache room for only a few.
#[target_feature(enable = "avx512f")]
unsafe fn wide<W, const L: usize>(to: Grid, from: Grid, [rows, columns]: [usize; 2]) {
    let low = match L {
        16 => _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23),
        _ => _mm512_setr_epi32(0, 1, 16, 17, 2, 3, 18, 19, 4, 5, 20, 21, 6, 7, 22, 23),
    };
    let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
    let from = from.transposed();
    for c in (0..columns).step_by(L) {
        for r in (0..rows).step_by(L) {
            let mut square = [_mm512_setzero_ps(); L];
            for (i, line) in square.iter_mut().enumerate() {
                prefetch::far(from.row_start::<W>(c + L + i).wrapping_add(r));
                // SAFETY: the square lies inside the matrix.
                *line = unsafe { _mm512_loadu_ps(from.row_start::<W>(c + i).add(r).cast()) };
            }
            // Each perfect shuffle exchanges a bit of the row with one of the column.
            for _ in 0..L.ilog2() {
                let old = square;
                for i in 0..L / 2 {
                    square[2 * i] = _mm512_permutex2var_ps(old[i], low, old[i + L / 2]);
                    square[2 * i + 1] = _mm512_permutex2var_ps(old[i], high, old[i + L / 2]);
                }
            }
            for (i, line) in square.into_iter().enumerate() {
                prefetch::far(to.row_start::<W>(r + i).wrapping_add(c + L));
                // SAFETY: the square lies inside the matrix.
                unsafe { _mm512_storeu_ps(to.row_start::<W>(r + i).add(c).cast(), line) };
            }
        }
    }
}
