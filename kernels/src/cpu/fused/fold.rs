//! The loops that fold a tile into running totals.

use crate::cpu::grid::Grid;
use crate::cpu::number::Number;
use crate::cpu::prefetch::Streams;
use crate::cpu::simd::{Four, Vector, each_group, vectorize};
use crate::{DType, Reduce};

/// A tile to fold, as two operands, which are the same if a term has only one. Each has rows of adjacent
/// numbers, or one number that [`MAX_LANES`](crate::cpu::simd::MAX_LANES) elements repeat.
#[derive(Clone, Copy)]
pub(super) struct Terms<T> {
    pub(super) operands: [Grid; 2],
    pub(super) size: [usize; 2],
    pub(super) identity: T,
    pub(super) ahead: Streams,
}

/// Folds terms into totals: one per row, or one per column. Both must be valid at the terms' size.
pub(super) type Fold<T> = unsafe fn(*mut T, &Terms<T>);

/// Rows of `f32` up to this long are folded a vector's worth of rows at a time. They must be adjacent.
pub(super) const SHORT: usize = 32;

pub(super) const SUM: u8 = 0;
pub(super) const SUM_OF_PRODUCTS: u8 = 1;
pub(super) const PRODUCT: u8 = 2;
pub(super) const MAX: u8 = 3;
pub(super) const MIN: u8 = 4;
const SUM_OF_SQUARED_GAPS: u8 = 5;
const SUM_OF_PRODUCTS_UNLESS_ZERO: u8 = 6;

/// A column is summed this many rows at a time, since a long run of equal terms rounds the same way at every step.
const RUN: usize = 16;

/// How a sum makes each term from two operands.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pairing {
    /// `a * b`.
    Product,
    /// `a * b`, or 0 if `a` is, of `f32`: the term of a broadcast operand's gradient.
    ProductUnlessZero,
    /// `(a - b)²`, of `f32`: the term of a distance, a variance or a squared error.
    SquaredGap,
}

/// The loop that gives a total per row if `along_rows`, and per column otherwise.
pub(super) fn choose<T: Number>(reduce: Reduce, pairing: Option<Pairing>, along_rows: bool) -> Fold<T> {
    fn of<T: Number, const OP: u8>(along_rows: bool) -> Fold<T> {
        if along_rows { fold_rows::<T, OP> } else { fold_columns::<T, OP> }
    }
    match reduce {
        Reduce::Max => of::<T, MAX>(along_rows),
        Reduce::Min => of::<T, MIN>(along_rows),
        Reduce::Prod => of::<T, PRODUCT>(along_rows),
        _ if const { matches!(T::HELD, DType::F32) } && pairing == Some(Pairing::SquaredGap) => {
            of::<T, SUM_OF_SQUARED_GAPS>(along_rows)
        }
        _ if const { matches!(T::HELD, DType::F32) } && pairing == Some(Pairing::ProductUnlessZero) => {
            of::<T, SUM_OF_PRODUCTS_UNLESS_ZERO>(along_rows)
        }
        _ if const { T::HELD.is_float() } && pairing.is_some() => of::<T, SUM_OF_PRODUCTS>(along_rows),
        Reduce::Sum | Reduce::Mean => of::<T, SUM>(along_rows),
    }
}

#[inline(always)]
pub(super) fn combine<T: Number, V: Vector<T>, const OP: u8>(a: V, b: V) -> V {
    match OP {
        PRODUCT => a * b,
        MAX => b.maximum(a),
        MIN => b.minimum(a),
        _ => a + b,
    }
}

/// Folds the term that `a` and `b` make into `total`. A term of one operand ignores `b`.
#[inline(always)]
pub(super) fn include<T: Number, V: Vector<T>, const OP: u8>(total: V, a: V, b: V) -> V {
    match OP {
        SUM_OF_PRODUCTS => a.mul_add(b, total),
        SUM_OF_PRODUCTS_UNLESS_ZERO => a.mul_add(a.unless_zero(b), total),
        SUM_OF_SQUARED_GAPS => (a - b).mul_add(a - b, total),
        _ => combine::<T, V, OP>(total, a),
    }
}

/// Folds `n` terms, from this row and column on, into `total`.
#[inline(always)]
unsafe fn step<T: Number, V: Vector<T>, const OP: u8>(
    total: V,
    terms: &mut Terms<T>,
    [row, column, n]: [usize; 3],
) -> V {
    let ([a, b], identity) = (terms.operands, total.splat(terms.identity));
    if const { size_of::<T>() == 4 } {
        terms.ahead.advance(V::LANES);
    }
    // SAFETY: the caller stays inside the terms' size.
    unsafe {
        include::<T, V, OP>(
            total,
            identity.load_stepped(a.row_start::<T>(row).add(column * a.column), a.column, n),
            identity.load_stepped(b.row_start::<T>(row).add(column * b.column), b.column, n),
        )
    }
}

unsafe fn fold_rows<T: Number, const OP: u8>(totals: *mut T, terms: &Terms<T>) {
    let [rows, columns] = terms.size;
    // SAFETY: as for any `Fold`.
    unsafe {
        if const { matches!(T::HELD, DType::F32) } && columns <= SHORT {
            return fold_short_rows::<T, OP>(totals, terms);
        }
        vectorize!(T, |zero| {
            let mut terms = *terms;
            for row in 0..rows {
                // Four totals hide the latency of each step.
                let (mut four, mut at) = (Four([zero.splat(terms.identity); 4]), 0);
                // The usual case needs so few registers that none is saved on the way.
                if let ([a @ Grid { column: 1, .. }, b @ Grid { column: 1, .. }], 0) =
                    (terms.operands, terms.ahead.pace)
                {
                    let (a, b) = (a.row_start::<T>(row), b.row_start::<T>(row));
                    while at + four.lanes() <= columns {
                        let [a, b] = [four.load(a.add(at), four.lanes()), four.load(b.add(at), four.lanes())];
                        (four, at) = (include::<T, _, OP>(four, a, b), at + four.lanes());
                    }
                }
                while at + four.lanes() <= columns {
                    four = step::<T, _, OP>(four, &mut terms, [row, at, four.lanes()]);
                    at += four.lanes();
                }
                let mut total = four.merge(combine::<T, _, OP>);
                while at < columns {
                    total = step::<T, _, OP>(total, &mut terms, [row, at, columns - at]);
                    at += zero.lanes();
                }
                finish_row::<T, _, OP>(total, totals.add(row));
            }
        })
    }
}

/// Folds a vector's lanes into the total at `to`.
#[inline(always)]
pub(super) unsafe fn finish_row<T: Number, V: Vector<T>, const OP: u8>(lanes: V, to: *mut T) {
    let total = lanes.across(combine::<T, V, OP>);
    // SAFETY: the caller vouches for the total.
    unsafe { *to = combine::<T, V, OP>(total.splat(*to), total).head() };
}

/// Gives each row four lanes, so that several rows share a vector and the work of folding its lanes.
unsafe fn fold_short_rows<T: Number, const OP: u8>(totals: *mut T, terms: &Terms<T>) {
    let [rows, columns] = terms.size;
    // A row is read four terms at a time, which may run on into this many rows after it.
    let overrun = match columns {
        1 => 3,
        _ => usize::from(columns % 4 != 0),
    };
    // SAFETY: as for any `Fold`. The rows are adjacent, and a batch leaves enough of them to run on into.
    unsafe {
        vectorize!(T, |zero| {
            let (mut terms, mut first) = (*terms, 0);
            while first + zero.lanes() + overrun <= rows {
                let (batch, to) = (fold_batch::<T, _, OP>(zero, &mut terms, first), totals.add(first));
                combine::<T, _, OP>(zero.load(to, zero.lanes()), batch).store(to, zero.lanes());
                first += zero.lanes();
            }
            // The rest are folded in the same order, so that equal rows have equal totals.
            for row in first..rows {
                let mut total = zero.splat(terms.identity);
                for at in (0..columns).step_by(4) {
                    total = step::<T, _, OP>(total, &mut terms, [row, at, 4.min(columns - at)]);
                }
                finish_row::<T, _, OP>(total, totals.add(row));
            }
        })
    }
}

/// The totals of as many rows as a vector has lanes, from `first` on.
#[inline(always)]
unsafe fn fold_batch<T: Number, V: Vector<T>, const OP: u8>(
    zero: V,
    terms: &mut Terms<T>,
    first: usize,
) -> V {
    let (columns, [a, b]) = (terms.size[1], terms.operands);
    // Vector `i` holds rows `i`, `i + 4`, `i + 8` and so on.
    let (mut totals, mut at) = ([zero.splat(terms.identity); 4], 0);
    while at < columns {
        terms.ahead.advance(4 * V::LANES);
        let live = zero.pattern(|lane| T::of((lane % 4) as f64));
        let count = zero.splat(T::from_scalar(crate::Scalar::Int((columns - at) as i64)));
        for (row, total) in totals.iter_mut().enumerate() {
            // SAFETY: the caller vouches for four terms from any column of these rows.
            let more = unsafe {
                include::<T, V, OP>(
                    *total,
                    zero.load_fours(a.row_start::<T>(first + row).add(at * a.column), 4 * a.row),
                    zero.load_fours(b.row_start::<T>(first + row).add(at * b.column), 4 * b.row),
                )
            };
            *total = if at + 4 <= columns { more } else { live.if_less(count, more, *total) };
        }
        at += 4;
    }
    let [a, b, c, d] = totals;
    fold_pair::<T, V, OP>(fold_pair::<T, V, OP>(a, c, 2), fold_pair::<T, V, OP>(b, d, 2), 1)
}

/// Folds lanes that are `distance` apart, in two vectors at once. The results take turns, in runs of that length.
#[inline(always)]
fn fold_pair<T: Number, V: Vector<T>, const OP: u8>(a: V, b: V, distance: usize) -> V {
    let (turn, zero) = (a.pattern(|lane| T::of((lane & distance) as f64)), a.splat(T::ZERO));
    combine::<T, V, OP>(turn.if_equal(zero, a, b), turn.if_equal(zero, b, a).exchange(distance))
}

unsafe fn fold_columns<T: Number, const OP: u8>(totals: *mut T, terms: &Terms<T>) {
    // SAFETY: as for any `Fold`.
    unsafe {
        if const { T::HELD.is_float() && !matches!(OP, MAX | MIN | PRODUCT) } && terms.size[0] > RUN {
            fold_columns_as::<T, OP, true>(totals, terms)
        } else {
            fold_columns_as::<T, OP, false>(totals, terms)
        }
    }
}

unsafe fn fold_columns_as<T: Number, const OP: u8, const IN_RUNS: bool>(totals: *mut T, terms: &Terms<T>) {
    let [rows, columns] = terms.size;
    // SAFETY: as for any `Fold`.
    unsafe {
        vectorize!(T, |zero| {
            let mut terms = *terms;
            each_group!(zero, Four([zero; 4]), columns, |at, n| {
                let [mut total, mut run] = [zero.splat(terms.identity); 2];
                for row in 0..rows {
                    run = step::<T, _, OP>(run, &mut terms, [row, at, n]);
                    if IN_RUNS && row % RUN == RUN - 1 {
                        (total, run) = (total + run, zero.splat(terms.identity));
                    }
                }
                let total = if IN_RUNS { total + run } else { run };
                combine::<T, _, OP>(zero.load(totals.add(at), n), total).store(totals.add(at), n)
            })
        })
    }
}
