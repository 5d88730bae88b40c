//! Jacobi's methods, with a matrix in each lane. A lane that has converged is turned by exactly nothing.

use std::ops::Range;

use super::super::lanes::Table;
use crate::cpu::simd::Floats;

/// Convergence is quadratic, and takes fewer than ten.
const MOST_SWEEPS: usize = 40;
/// A square that rounding hides, beside a largest element of 1.
const NEGLIGIBLE: f64 = 1e-40;

/// Each pair of `n` rows. Pairs of one sum share no row, so the processor can work on the next before the last is done.
#[inline(always)]
fn pairs(n: usize) -> impl Iterator<Item = [usize; 2]> {
    let (mut sum, mut next) = (1, 0);
    std::iter::from_fn(move || {
        if 2 * next >= sum {
            sum += 1;
            next = (sum + 1usize).saturating_sub(n);
        }
        next += 1;
        (sum + 2 < 2 * n).then(|| [next - 1, sum + 1 - next])
    })
}

#[inline(always)]
pub(super) unsafe fn dot<V: Floats<f64>>(table: Table<V>, [p, q]: [usize; 2], columns: Range<usize>) -> V {
    // SAFETY: the caller has filled the rows, and a table is made only beside a vector.
    unsafe {
        let mut sum = V::zero();
        for column in columns {
            sum = table.get(p, column).mul_add(table.get(q, column), sum);
        }
        sum
    }
}

/// The tangent of the smaller turn that makes `[[a, off], [off, b]]` diagonal, or 0 where `turns` is.
#[inline(always)]
fn tangent<V: Floats<f64>>([a, b, off]: [V; 3], turns: V) -> V {
    let half = (b - a) * a.splat(0.5);
    turns.unless_zero(off / (half + half.mul_add(half, off * off).sqrt().copy_sign(half)))
}

#[inline(always)]
unsafe fn rotate<V: Floats<f64>>(table: Table<V>, [p, q]: [usize; 2], len: usize, tangent: V) {
    let one = tangent.splat(1.0);
    let cosine = one / tangent.mul_add(tangent, one).sqrt();
    let (sine, minus_sine) = (cosine * tangent, cosine * (one.splat(0.0) - tangent));
    for column in 0..len {
        // SAFETY: the caller has filled the rows.
        unsafe {
            let (upper, lower) = (table.get(p, column), table.get(q, column));
            table.set(p, column, minus_sine.mul_add(lower, cosine * upper));
            table.set(q, column, sine.mul_add(upper, cosine * lower));
        }
    }
}

/// Turns `count` rows of `width` entries until their first `len` entries are orthogonal.
#[inline(always)]
pub(super) unsafe fn orthogonalize<V: Floats<f64>>(
    zero: V,
    table: Table<V>,
    [count, len, width]: [usize; 3],
    tolerance: f64,
) {
    for _ in 0..MOST_SWEEPS {
        let mut has_turned = false;
        for [p, q] in pairs(count) {
            // SAFETY: the caller has filled the rows.
            unsafe {
                let (mut a, mut b, mut off) = (zero, zero, zero);
                for column in 0..len {
                    let (upper, lower) = (table.get(p, column), table.get(q, column));
                    (a, b, off) =
                        (upper.mul_add(upper, a), lower.mul_add(lower, b), upper.mul_add(lower, off));
                }
                let counts = zero.splat(NEGLIGIBLE).if_less(a.min(b), zero.splat(1.0), zero);
                let turns = (a * b * zero.splat(tolerance)).if_less(off * off, counts, zero);
                if turns.sum() > 0.0 {
                    rotate(table, [p, q], width, tangent([a, b, off], turns));
                    has_turned = true;
                }
            }
        }
        if !has_turned {
            return;
        }
    }
}

/// Turns `n` rows of `width` entries, and the first `n` columns with them, until that symmetric matrix is diagonal.
#[inline(always)]
pub(super) unsafe fn diagonalize<V: Floats<f64>>(
    zero: V,
    table: Table<V>,
    [n, width]: [usize; 2],
    tolerance: f64,
) {
    for _ in 0..MOST_SWEEPS {
        let mut has_turned = false;
        for [p, q] in pairs(n) {
            // SAFETY: the caller has filled the rows.
            unsafe {
                let (a, b, off) = (table.get(p, p), table.get(q, q), table.get(p, q));
                let limit = ((a * b).abs() * zero.splat(tolerance)).max(zero.splat(NEGLIGIBLE));
                let turns = limit.if_less(off * off, zero.splat(1.0), zero);
                if turns.sum() == 0.0 {
                    continue;
                }
                let tangent = tangent([a, b, off], turns);
                rotate(table, [p, q], width, tangent);
                for row in 0..n {
                    table.set(row, p, table.get(p, row));
                    table.set(row, q, table.get(q, row));
                }
                table.set(p, p, a - tangent * off);
                table.set(q, q, b + tangent * off);
                table.set(p, q, off - turns * off);
                table.set(q, p, off - turns * off);
                has_turned = true;
            }
        }
        if !has_turned {
            return;
        }
    }
}
