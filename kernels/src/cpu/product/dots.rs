//! A few rows times a matrix whose columns are slices, as the weights of a linear layer are. Each result is the dot
//! product of two slices, so nothing is packed or transposed.

use super::source::{Reads, with_source};
use super::thin::Thin;
use crate::cpu::number::Number;
use crate::cpu::prefetch::{self, LINE, Lines};
use crate::cpu::simd::{Four, MAX_LANES, Vector, each_vector, vectorize};

/// Columns that one row meets side by side. Several streams keep more of memory's bandwidth busy than one.
const STREAMS: usize = 8;
/// A matrix of up to this many elements is likely to be in a cache.
const CACHED: usize = 1 << 14;
/// How many bytes ahead each stream is fetched.
const LEAD: usize = 512;
/// The most terms that one row sums in a run, which bounds the rounding error.
const DEPTH: usize = 4096;
/// The rows and columns of a tile of sums.
const TALL: usize = 3;
const WIDE: usize = 4;
/// The most bytes of a row per tile, so that the tile's columns stay in the first-level cache.
const TILE_BYTES: usize = 3 << 10;
/// The most bytes of all rows that meet the columns together, so that they stay in the second-level cache.
const ROWS_BYTES: usize = 192 << 10;
/// Vectors of terms summed between one round of fetching ahead and the next.
const STEPS: usize = 16;

/// # Safety
///
/// As for [`Thin::in_place`], with columns that are slices.
pub(super) unsafe fn multiply(product: &Thin) {
    // SAFETY: the caller vouches for the product.
    unsafe {
        match product.m {
            1 => with_source!(product.matrix.dtype, T, S => {
                vectorize!(T, |zero| one_row::<T, S, _>(zero, product))
            }),
            _ => with_source!(float product.matrix.dtype, T, S => {
                vectorize!(T, |zero| several_rows::<T, S, _>(zero, product))
            }),
        }
    }
}

#[inline(always)]
unsafe fn one_row<T: Number, S, V: Vector<T> + Reads<S>>(zero: V, product: &Thin) {
    let run = product.n / STREAMS;
    // SAFETY: as for `multiply`.
    unsafe {
        if product.k * product.n <= CACHED {
            // The results of neighbours are stored together.
            for first in 0..run {
                streams::<T, S, V, STREAMS, false>(zero, product, first * STREAMS, 1);
            }
        } else {
            // Each stream takes its own run of columns, so that it reads memory in order.
            for first in 0..run {
                streams::<T, S, V, STREAMS, true>(zero, product, first, run);
            }
        }
        for last in run * STREAMS..product.n {
            streams::<T, S, V, 1, false>(zero, product, last, 0);
        }
    }
}

#[inline(always)]
unsafe fn streams<T: Number, S, V: Vector<T> + Reads<S>, const COUNT: usize, const FETCHES: bool>(
    zero: V,
    &Thin { out, rows, matrix, k, n, .. }: &Thin,
    first: usize,
    apart: usize,
) {
    let (out, x, columns) = (out.row_start::<T>(0), rows.row_start::<T>(0), matrix.transposed());
    let end = columns.row_start::<S>(n - 1).wrapping_add(k);
    // SAFETY: as for `multiply`; the caller leaves this many columns, this far apart, from `first` on.
    unsafe {
        let mut start = 0;
        while start < k {
            let (mut sums, stop, mut at) = ([zero; STREAMS], k.min(start + DEPTH), start);
            let column = |c: usize| columns.row_start::<S>(first + c * apart);
            while at + 2 * V::LANES <= stop {
                let mut factors = [zero.load(x.add(at), V::LANES), zero.load(x.add(at + V::LANES), V::LANES)];
                if V::DEALS {
                    let mut both = [T::ZERO; 2 * MAX_LANES];
                    factors[0].store(both.as_mut_ptr(), V::LANES);
                    factors[1].store(both.as_mut_ptr().add(V::LANES), V::LANES);
                    factors = [zero.pattern(|lane| both[2 * lane]), zero.pattern(|lane| both[2 * lane + 1])];
                }
                for (c, sum) in sums[..COUNT].iter_mut().enumerate() {
                    if FETCHES {
                        prefetch::run(column(c).add(at).wrapping_byte_add(LEAD), 2 * V::LANES);
                    }
                    let terms = zero.read_two(column(c).add(at));
                    *sum = factors[1].mul_add(terms[1], factors[0].mul_add(terms[0], *sum));
                }
                at += 2 * V::LANES;
            }
            let rest = at;
            each_vector!(zero, stop - rest, |at, live| {
                let factor = zero.load(x.add(rest + at), live);
                for (c, sum) in sums[..COUNT].iter_mut().enumerate() {
                    *sum = factor.mul_add(zero.read_before(column(c).add(rest + at), live, end), *sum);
                }
            });
            // A lone column is summed as the others are, or its result would depend on how they were shared out.
            for c in (0..COUNT).step_by(4) {
                let mut totals = V::sums(Four([sums[c], sums[c + 1], sums[c + 2], sums[c + 3]]));
                let (totals, to) = (&mut totals[..COUNT.min(4)], |i: usize| out.add(first + (c + i) * apart));
                if start > 0 {
                    totals.iter_mut().enumerate().for_each(|(i, total)| *total = total.plus(*to(i)));
                }
                totals.iter().enumerate().for_each(|(i, &total)| *to(i) = total);
            }
            start += DEPTH;
        }
    }
}

/// A few columns at a time meet all the rows, while the next ones are fetched.
#[inline(always)]
unsafe fn several_rows<T: Number, S, V: Vector<T> + Reads<S>>(zero: V, product: &Thin) {
    let Thin { matrix, m, k, n, .. } = *product;
    let depth = k.div_ceil(k.div_ceil(TILE_BYTES / size_of::<T>())).next_multiple_of(V::LANES);
    let span = (ROWS_BYTES / size_of::<T>() / m / depth).max(1) * depth;
    let pace = (STEPS * V::LANES * WIDE * size_of::<S>() / LINE).div_ceil(m.div_ceil(TALL));
    for first in (0..k).step_by(span) {
        let end = k.min(first + span);
        for column in (0..n).step_by(WIDE) {
            let mut ahead = Lines::of(matrix.at(first, column + WIDE), [end - first, WIDE]);
            let mut start = first;
            while start < end {
                let (len, mut row) = (depth.min(end - start), 0);
                while row < m {
                    let corner = [row, start, column];
                    // SAFETY: as for `multiply`; the rows that are left are never one.
                    row += unsafe {
                        match m - row {
                            2 | 4 => tile::<T, S, V, 2>(zero, product, corner, len, &mut ahead, pace),
                            _ => tile::<T, S, V, TALL>(zero, product, corner, len, &mut ahead, pace),
                        }
                    };
                }
                start += len;
            }
        }
    }
}

/// Sums `len` terms from `start` on for `ROWS` rows, and returns that number.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "indexing by constants keeps the sums in registers")]
unsafe fn tile<T: Number, S, V: Vector<T> + Reads<S>, const ROWS: usize>(
    zero: V,
    &Thin { out, rows, matrix, n, .. }: &Thin,
    [row, start, column]: [usize; 3],
    len: usize,
    ahead: &mut Lines,
    pace: usize,
) -> usize {
    let mut sums = [[zero; WIDE]; ROWS];
    let (mut lefts, mut rights) = ([std::ptr::null::<T>(); ROWS], [std::ptr::null::<S>(); WIDE]);
    for r in 0..ROWS {
        lefts[r] = rows.row_start::<T>(row + r).wrapping_add(start);
    }
    // Columns past the edge repeat the last one, and are not stored.
    for c in 0..WIDE {
        rights[c] = matrix.transposed().row_start::<S>((column + c).min(n - 1)).wrapping_add(start);
    }
    // SAFETY: as for `multiply`; terms stay below `len`, and stores below `n`.
    unsafe {
        macro_rules! step {
            ($at:expr, $live:expr) => {{
                let mut factors = [zero; ROWS];
                for r in 0..ROWS {
                    factors[r] = zero.load(lefts[r].add($at), $live);
                }
                for c in 0..WIDE {
                    let right = zero.read(rights[c].add($at), $live);
                    for r in 0..ROWS {
                        sums[r][c] = factors[r].mul_add(right, sums[r][c]);
                    }
                }
            }};
        }
        let (whole, mut at) = (len - len % V::LANES, 0);
        while at < whole {
            ahead.advance(pace);
            let end = whole.min(at + STEPS * V::LANES);
            while at < end {
                step!(at, V::LANES);
                at += V::LANES;
            }
        }
        if whole < len {
            step!(whole, len % V::LANES);
        }
        for r in 0..ROWS {
            let (mut totals, to) = (V::sums(Four(sums[r])), out.row_start::<T>(row + r).add(column));
            if column + WIDE <= n {
                let to = to.cast::<[T; WIDE]>();
                if start > 0 {
                    totals.iter_mut().zip(*to).for_each(|(total, old)| *total = total.plus(old));
                }
                *to = totals;
            } else {
                store_some(to, totals, n - column, start > 0);
            }
        }
    }
    ROWS
}

#[cold]
unsafe fn store_some<T: Number>(to: *mut T, totals: [T; WIDE], count: usize, accumulate: bool) {
    for (at, total) in totals.into_iter().take(count).enumerate() {
        // SAFETY: the caller vouches for `count` results.
        unsafe { *to.add(at) = if accumulate { total.plus(*to.add(at)) } else { total } };
    }
}
