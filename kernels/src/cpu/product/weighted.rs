//! A few rows times a matrix whose rows are slices. Each row of the result is a weighted sum of the matrix's rows,
//! which are read from end to end, a few at a time.

use super::source::{Reads, with_source};
use super::thin::Thin;
use crate::cpu::grid::Grid;
use crate::cpu::number::Number;
use crate::cpu::prefetch::{LINE, Lines};
use crate::cpu::simd::{Four, MAX_LANES, Vector, each_vector, vectorize};

/// Rows of the matrix that one row weighs side by side.
const STREAMS: usize = 6;
/// The sums of this many columns outgrow the first-level cache. Beside narrow rows they would be much of what is read,
/// so more rows go side by side.
const LONG: usize = 8 << 10;
const LONG_STREAMS: usize = 12;
/// The most terms that one row sums in a run, which bounds the rounding error.
const DEPTH: usize = 4096;
/// The rows of a tile of sums, and the terms that it adds before it is stored.
const TALL: usize = 6;
const BAND: usize = 16;
/// The most bytes of each row in a piece of a band, so that two pieces stay in the second-level cache.
const PIECE_BYTES: usize = 4 << 10;

/// # Safety
///
/// As for [`Thin::in_place`], with rows that are slices.
pub(super) unsafe fn multiply<T: Number>(product: &Thin) {
    // SAFETY: the caller vouches for the product.
    unsafe {
        match product.m {
            1 if product.k > DEPTH => by_halves::<T>(product),
            _ => run(product),
        }
    }
}

unsafe fn run(product: &Thin) {
    // SAFETY: as for `multiply`.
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

/// Sums each half of the terms apart, and adds the two.
#[cold]
unsafe fn by_halves<T: Number>(product: &Thin) {
    let (mut rest, half) = ([T::ZERO; 4096], product.k / 2);
    for column in (0..product.n).step_by(rest.len()) {
        let part @ Thin { out, rows, matrix, k, n, .. } = product.columns(column, rest.len());
        // SAFETY: as for `multiply`.
        unsafe {
            multiply::<T>(&Thin { k: half, ..part });
            let (rows, matrix) = (rows.at(0, half), matrix.at(half, 0));
            multiply::<T>(&Thin {
                out: Grid::dense(rest.as_mut_ptr(), n),
                rows,
                matrix,
                k: k - half,
                ..part
            });
            let sums = std::slice::from_raw_parts_mut(out.row_start::<T>(0), n);
            sums.iter_mut().zip(&rest).for_each(|(sum, &rest)| *sum = sum.plus(rest));
        }
    }
}

#[inline(always)]
unsafe fn one_row<T: Number, S, V: Vector<T> + Reads<S>>(zero: V, product: &Thin) {
    let Thin { matrix, k, all_columns, .. } = *product;
    // Rows a multiple of the page size apart would all compete for the same few places in the cache.
    let is_crowded = (matrix.row * size_of::<S>()).is_multiple_of(4096);
    // SAFETY: as for `multiply`.
    unsafe {
        if all_columns < MAX_LANES {
            return few_columns::<T, S, V>(zero, product);
        }
        let done = if const { size_of::<S>() == 2 } && all_columns >= LONG && !is_crowded {
            for group in 0..k / LONG_STREAMS {
                streams::<T, S, V, LONG_STREAMS>(zero, product, group * LONG_STREAMS, 1);
            }
            k - k % LONG_STREAMS
        } else {
            // Each stream takes its own run of rows, so that it reads memory in order.
            for first in 0..k / STREAMS {
                streams::<T, S, V, STREAMS>(zero, product, first, k / STREAMS);
            }
            k - k % STREAMS
        };
        for last in done..k {
            streams::<T, S, V, 1>(zero, product, last, 0);
        }
        if V::DEALS {
            // The sums lie in the order in which their terms were read.
            for pair in 0..product.n / (2 * V::LANES) {
                let at = product.out.row_start::<T>(0).add(2 * V::LANES * pair);
                let dealt = |lane: usize| *at.add(lane % 2 * V::LANES + lane / 2);
                let [first, second] = [zero.pattern(dealt), zero.pattern(|lane| dealt(lane + V::LANES))];
                first.store(at, V::LANES);
                second.store(at.add(V::LANES), V::LANES);
            }
        }
    }
}

/// Keeps the sums in registers, since each store would have to wait for the one before.
#[inline(always)]
unsafe fn few_columns<T: Number, S, V: Vector<T> + Reads<S>>(
    zero: V,
    &Thin { out, rows, matrix, k, n, .. }: &Thin,
) {
    let end = matrix.row_start::<S>(k - 1).wrapping_add(n);
    for column in (0..n).step_by(V::LANES) {
        let mut sums = [zero; 4];
        // SAFETY: as for `multiply`.
        unsafe {
            macro_rules! add {
                ($sum:expr, $step:expr) => {{
                    let terms = zero.read_before(matrix.row_start::<S>($step).add(column), n - column, end);
                    $sum = zero.splat(*rows.row_start::<T>(0).add($step)).mul_add(terms, $sum);
                }};
            }
            for first in (0..k - k % 4).step_by(4) {
                for (step, sum) in sums.iter_mut().enumerate() {
                    add!(*sum, first + step);
                }
            }
            for step in k - k % 4..k {
                add!(sums[0], step);
            }
            Four(sums).merge(V::add).store(out.row_start::<T>(0).add(column), n - column);
        }
    }
}

#[inline(always)]
unsafe fn streams<T: Number, S, V: Vector<T> + Reads<S>, const COUNT: usize>(
    zero: V,
    &Thin { out, rows, matrix, k, n, .. }: &Thin,
    first: usize,
    apart: usize,
) {
    let (out, mut weights) = (out.row_start::<T>(0), [zero; COUNT]);
    let end = matrix.row_start::<S>(k - 1).wrapping_add(n);
    // SAFETY: as for `multiply`; the caller leaves this many rows, this far apart, from `first` on.
    unsafe {
        for (r, weight) in weights.iter_mut().enumerate() {
            *weight = zero.splat(*rows.row_start::<T>(0).add(first + r * apart));
        }
        let (row, paired) = (|r: usize| matrix.row_start::<S>(first + r * apart), n - n % (2 * V::LANES));
        for at in (0..paired).step_by(2 * V::LANES) {
            let places = [out.add(at), out.add(at + V::LANES)];
            let mut sums = match first {
                0 => [zero; 2],
                _ => [zero.load(places[0], V::LANES), zero.load(places[1], V::LANES)],
            };
            for (r, weight) in weights.iter().enumerate() {
                let terms = zero.read_two(row(r).add(at));
                sums = [weight.mul_add(terms[0], sums[0]), weight.mul_add(terms[1], sums[1])];
            }
            sums[0].store(places[0], V::LANES);
            sums[1].store(places[1], V::LANES);
        }
        each_vector!(zero, n - paired, |at, live| {
            let at = paired + at;
            let mut sum = if first > 0 { zero.load(out.add(at), live) } else { zero };
            for (r, weight) in weights.iter().enumerate() {
                sum = weight.mul_add(zero.read_before(row(r).add(at), live, end), sum);
            }
            sum.store(out.add(at), live)
        });
    }
}

/// A piece of a band of the matrix at a time meets all the rows, while the next one is fetched.
#[inline(always)]
unsafe fn several_rows<T: Number, S, V: Vector<T> + Reads<S>>(zero: V, product: &Thin) {
    let Thin { matrix, m, k, n, .. } = *product;
    let pace = (BAND * 2 * V::LANES * size_of::<S>() / LINE).div_ceil(m.div_ceil(TALL));
    let width = n.div_ceil(n.div_ceil(PIECE_BYTES / size_of::<S>())).next_multiple_of(2 * V::LANES);
    for start in (0..k).step_by(BAND) {
        for column in (0..n).step_by(width) {
            let next = if column + width < n {
                matrix.at(start, column + width)
            } else {
                matrix.at(start + BAND, 0)
            };
            let (piece, mut ahead) = (&product.columns(column, width), Lines::of(next, [BAND, width.min(n)]));
            let mut row = 0;
            while row < m {
                // SAFETY: as for `multiply`.
                row += unsafe {
                    match m - row {
                        ..=2 => strip::<T, S, V, 2>(zero, piece, [row, start], &mut ahead, pace),
                        3 | 4 | 7 | 8 => strip::<T, S, V, 4>(zero, piece, [row, start], &mut ahead, pace),
                        _ => strip::<T, S, V, TALL>(zero, piece, [row, start], &mut ahead, pace),
                    }
                };
            }
        }
    }
}

/// Adds one band's terms to `ROWS` rows of the result, and returns that number.
#[inline(always)]
unsafe fn strip<T: Number, S, V: Vector<T> + Reads<S>, const ROWS: usize>(
    zero: V,
    product: &Thin,
    [row, start]: [usize; 2],
    ahead: &mut Lines,
    pace: usize,
) -> usize {
    let Thin { out, rows, matrix, m, k, n, .. } = *product;
    let part = Thin {
        out: out.at(row, 0),
        matrix: matrix.at(start, 0),
        m: ROWS.min(m - row),
        k: BAND.min(k - start),
        ..*product
    };
    let mut weights = [[T::ZERO; ROWS]; BAND];
    // SAFETY: as for `multiply`.
    unsafe {
        for r in 0..part.m {
            for (step, weights) in weights[..part.k].iter_mut().enumerate() {
                weights[r] = *rows.row_start::<T>(row + r).add(start + step);
            }
        }
        let mut column = 0;
        while column + 2 * V::LANES <= n {
            ahead.advance(pace);
            tile::<T, S, V, ROWS, 2>(zero, &part, &weights, column, V::LANES, start > 0);
            column += 2 * V::LANES;
        }
        while column < n {
            tile::<T, S, V, ROWS, 1>(zero, &part, &weights, column, n - column, start > 0);
            column += V::LANES;
        }
    }
    ROWS
}

#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "indexing by constants keeps the sums in registers")]
unsafe fn tile<T: Number, S, V: Vector<T> + Reads<S>, const ROWS: usize, const WIDE: usize>(
    zero: V,
    &Thin { out, matrix, m, k, .. }: &Thin,
    weights: &[[T; ROWS]; BAND],
    column: usize,
    live: usize,
    accumulate: bool,
) {
    let (mut sums, mut from) = ([[zero; WIDE]; ROWS], matrix.row_start::<S>(0).wrapping_add(column));
    // SAFETY: as for `multiply`; the caller leaves `live` columns in each vector.
    unsafe {
        for weights in &weights[..k] {
            let mut rights = [zero; WIDE];
            for w in 0..WIDE {
                rights[w] = zero.read(from.add(w * V::LANES), live);
            }
            for r in 0..ROWS {
                let factor = zero.splat(weights[r]);
                for w in 0..WIDE {
                    sums[r][w] = factor.mul_add(rights[w], sums[r][w]);
                }
            }
            from = from.wrapping_add(matrix.row);
        }
        for r in 0..ROWS {
            if r < m {
                for w in 0..WIDE {
                    let to = out.row_start::<T>(r).add(column + w * V::LANES);
                    (if accumulate { sums[r][w] + zero.load(to, live) } else { sums[r][w] }).store(to, live);
                }
            }
        }
    }
}
