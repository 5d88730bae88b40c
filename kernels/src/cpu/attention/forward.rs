//! The result for a block of queries, under a running maximum and sum.

use super::adjust::{add_bias, soft_cap};
use super::sight::Sight;
use super::{
    Head, KEYS, QUERIES, Shape, are_finite, cap, is_finite, padded, scale, transfer, values, widened,
};
use crate::cpu::grid::Grid;
use crate::cpu::math::Exponential;
use crate::cpu::number::Real;
use crate::cpu::prefetch::Lines;
use crate::cpu::product::tile::Block;
use crate::cpu::simd::{Four, Vector, vectorize};

/// A block of queries in flight. Each matrix has one column per query, padded to whole vectors.
#[derive(Clone, Copy)]
struct Running {
    scores: Grid,
    result: Grid,
    /// Two rows: the greatest score so far, and the sum of the weights relative to it.
    totals: Grid,
    columns: usize,
    width: usize,
}

/// The values of working memory that [`attend`] needs.
pub(super) fn room(Shape { queries, keys, depth, width, has_bias, .. }: Shape) -> usize {
    let (columns, keys) = (queries.next_multiple_of(16).min(QUERIES), keys.min(KEYS));
    (depth + width).saturating_add(keys + 2 + if has_bias { keys } else { 0 }).saturating_mul(columns + keys)
}

/// Attends from the block that starts at query `first`.
///
/// Returns false if it met a value or a weight that is not finite. Unless it ran `with_care`, the value may have
/// reached a query from which it is hidden, and the weight may be that of a score of +∞.
///
/// # Safety
///
/// The head must have this shape, and `memory` must have [`room`].
pub(super) unsafe fn attend<T: Real>(
    shape: Shape,
    head: &Head,
    first: usize,
    memory: *mut T,
    with_care: bool,
) -> bool {
    let Shape { depth, width, .. } = shape;
    let count = QUERIES.min(shape.queries - first);
    let [stride, columns] = padded::<T>(count);
    let q = Grid::dense(memory, stride);
    let (result, totals, scores) = (q.at(depth, 0), q.at(depth + width, 0), q.at(depth + width + 2, 0));
    // The copy is of a run's keys, its bias or its values, one after the other.
    let (running, copy) =
        (Running { scores, result, totals, columns, width }, scores.row_start::<T>(shape.keys.min(KEYS)));
    let visible = shape.visible(first..first + count);
    let hidden = T::of(f64::NEG_INFINITY);
    let product =
        Block { out: scores, a: q, b: q, m: 0, k: depth, n: columns, packed: None, accumulate: false };
    // SAFETY: the caller vouches for the head and the memory, which the matrices above divide between them.
    unsafe {
        memory.write_bytes(0, (depth + width + 2) * stride);
        values(totals, 0, stride).fill(hidden);
        transfer(q, head.q.at(first, 0).transposed(), [depth, count]);
        scale::<T>(values(q, 0, depth * stride), shape.scale);
        for run in visible.clone().step_by(KEYS) {
            let Some(sight) = &mut Sight::of(shape, head.mask, first..first + count, run) else { continue };
            let (key, keys) = (sight.keys.start, sight.keys.len());
            let mut ahead = Lines::of(head.v.at(key, 0), [keys, width]);
            let k = widened(head.k.at(key, 0), [keys, depth], copy, false);
            Block { a: k, m: keys, ..product }.run::<T>(&mut ahead);
            if let Some(cap) = shape.soft_cap {
                soft_cap::<T>(scores, [keys, columns], cap, None);
            }
            if let Some(bias) = head.bias {
                add_bias::<T>(
                    scores,
                    [keys, count],
                    bias.at(first, key).transposed(),
                    Grid::dense(copy, stride),
                );
                if with_care {
                    sight.heed(bias, first..first + count);
                }
            }
            sight.hide(scores, hidden);
            if with_care {
                cap::<T>(values(scores, 0, keys * stride));
            }
            running.weigh::<T>(keys, run == visible.start);
            if let Some(draws) = head.draws {
                draws.at(first, key).transposed().thin::<T>(scores, [keys, columns]);
            }
            ahead = Lines::of(head.k.at(key + keys, 0), [KEYS.min(shape.keys - key - keys), depth]);
            let v = widened(head.v.at(key, 0), [keys, width], copy, with_care);
            if with_care {
                running.take_non_finite::<T>(v, count, sight);
            }
            Block {
                out: result,
                a: v.transposed(),
                b: scores,
                m: width,
                k: keys,
                accumulate: true,
                ..product
            }
            .run::<T>(&mut ahead);
        }
        running.finish::<T>();
        transfer(head.mixed.at(first, 0), result.transposed(), [count, width]);
        // Every value that was read has met every query, with a weight of zero or not, so one query tells for all.
        (0..width).all(|row| is_finite(*result.row_start::<T>(row)))
            && are_finite::<T>(values(totals, 1, count))
    }
}

/// What to subtract from scores whose greatest is `peak`.
#[inline(always)]
pub(super) fn shift<T: Real, V: Vector<T>>(zero: V, peak: V) -> V {
    peak.if_equal(zero.splat(T::of(f64::NEG_INFINITY)), zero, peak)
}

/// Turns the first vector of each of this many rows of scores into weights, relative to the greatest of them and
/// `peak`. Returns that, and the sum of the weights.
///
/// # Safety
///
/// The vectors must be valid.
#[inline(always)]
pub(super) unsafe fn exponentiate<T: Real, V: Vector<T> + Exponential>(
    zero: V,
    scores: Grid,
    keys: usize,
    peak: V,
) -> [V; 2] {
    let (whole, all) = (keys - keys % 4, V::LANES);
    // SAFETY: the caller vouches for the vectors.
    unsafe {
        macro_rules! four {
            ($key:expr) => {
                Four([
                    zero.load(scores.row_start($key), all),
                    zero.load(scores.row_start($key + 1), all),
                    zero.load(scores.row_start($key + 2), all),
                    zero.load(scores.row_start($key + 3), all),
                ])
            };
        }
        let mut peaks = Four([peak; 4]);
        for key in (0..whole).step_by(4) {
            peaks = four!(key).max(peaks);
        }
        let mut peak = peaks.merge(V::max);
        for key in whole..keys {
            peak = zero.load(scores.row_start(key), all).max(peak);
        }
        let (shift, mut sum) = (shift::<T, V>(zero, peak), zero);
        for key in (0..whole).step_by(4) {
            let weights = (four!(key) - Four([shift; 4])).decay();
            for (row, weight) in weights.0.into_iter().enumerate() {
                weight.store(scores.row_start(key + row), all);
            }
            sum = sum + weights.merge(V::add);
        }
        for key in whole..keys {
            let weight = (zero.load(scores.row_start(key), all) - shift).decay();
            weight.store(scores.row_start(key), all);
            sum = sum + weight;
        }
        [peak, sum]
    }
}

impl Running {
    /// Puts zero in the place of each NaN and infinity in a dense `copy` of the values, and adds it to the results of the
    /// queries that see its key. Its weight is positive, and so would change nothing.
    #[cold]
    unsafe fn take_non_finite<T: Real>(self, copy: Grid, queries: usize, sight: &Sight) {
        for key in 0..sight.keys.len() {
            // SAFETY: the caller vouches for the copy.
            let value = unsafe { values::<T>(copy, key, self.width) };
            if are_finite(value) {
                continue;
            }
            let seen: [bool; QUERIES] = std::array::from_fn(|query| sight.sees(query, key));
            let is_seen = seen.contains(&true);
            for (row, x) in value.iter_mut().enumerate().filter(|(_, x)| !is_finite(**x)) {
                let x = std::mem::replace(x, T::ZERO);
                if is_seen {
                    // SAFETY: the caller vouches for the result.
                    let sums = unsafe { values::<T>(self.result, row, queries) };
                    sums.iter_mut()
                        .zip(seen)
                        .for_each(|(sum, seen)| *sum = sum.plus(if seen { x } else { T::ZERO }));
                }
            }
        }
    }

    /// Turns this many rows of scores into weights, and rescales what came before to the new maximum.
    unsafe fn weigh<T: Real>(self, keys: usize, is_first: bool) {
        // SAFETY: the caller vouches for the matrices, whose rows are whole vectors.
        unsafe {
            vectorize!(T, |zero| for column in (0..self.columns).step_by(zero.lanes()) {
                let all = zero.lanes();
                let at = |grid: Grid, row: usize| grid.row_start::<T>(row).add(column);
                let old_peak = zero.load(at(self.totals, 0), all);
                let [peak, sum] = exponentiate::<T, _>(zero, self.scores.at(0, column), keys, old_peak);
                let fade = (old_peak - shift::<T, _>(zero, peak)).decay();
                peak.store(at(self.totals, 0), all);
                zero.load(at(self.totals, 1), all).mul_add(fade, sum).store(at(self.totals, 1), all);
                for row in 0..if is_first { 0 } else { self.width } {
                    (zero.load(at(self.result, row), all) * fade).store(at(self.result, row), all);
                }
            })
        }
    }

    /// Divides the result by the sum of its weights. A query that saw no key keeps its zeros.
    unsafe fn finish<T: Real>(self) {
        // SAFETY: the caller vouches for the matrices, whose rows are whole vectors.
        unsafe {
            vectorize!(T, |zero| for column in (0..self.columns).step_by(zero.lanes()) {
                let sum = zero.load(self.totals.row_start::<T>(1).add(column), zero.lanes());
                let factor = sum.if_equal(zero, zero, zero.splat(T::ONE) / sum);
                for row in 0..self.width {
                    let at = self.result.row_start::<T>(row).add(column);
                    (zero.load(at, zero.lanes()) * factor).store(at, zero.lanes());
                }
            })
        }
    }
}
