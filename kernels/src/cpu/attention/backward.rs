//! The gradients of the queries, the keys and the values.
//!
//! A block of queries first finds its weights for all the keys, and their gradients. That takes no more products than
//! to rebuild the weights from totals that the forward pass kept, and needs nothing of that pass.
//!
//! Threads share the heads if there are enough, and otherwise each step of a block. The sums are the same either way.

use std::ops::Range;

use super::forward::{exponentiate, shift};
use super::sight::Sight;
use super::{
    Head, KEYS, QUERIES, Shape, are_finite, cap, is_finite, keep_finite, padded, scale, transfer, values,
    widened,
};
use crate::cpu::grid::Grid;
use crate::cpu::math::Exponential;
use crate::cpu::number::Real;
use crate::cpu::parallel::{split, threads_for};
use crate::cpu::prefetch::Lines;
use crate::cpu::product::tile::Block;
use crate::cpu::simd::{MAX_LANES, vectorize};
use crate::pool::Scratch;
use crate::{Array, Attention, DType, Result};

/// With more keys than this, a block has half as many queries, so that its weights stay nearer the cache.
const MANY_KEYS: usize = 1024;

pub(crate) fn gradients(out: &mut [Array; 3], task: &Attention<'_>, upstream: &Array) -> Result<()> {
    match task.q.dtype() {
        DType::F64 => run::<f64>(out, task, upstream),
        _ => run::<f32>(out, task, upstream),
    }
}

fn run<T: Real>(out: &[Array; 3], task: &Attention<'_>, upstream: &Array) -> Result<()> {
    let shape @ Shape { heads, queries, keys, depth, width, .. } = Shape::of(task);
    let height = queries.min(if keys > MANY_KEYS { QUERIES / 2 } else { QUERIES });
    let step_work = keys.saturating_mul(height.max(8) * (depth + width)) / 8;
    let work = step_work.saturating_mul(3 * heads * queries.div_ceil(height));
    let threads = threads_for(work);
    let shares_heads = heads >= 4 * threads || heads.is_multiple_of(threads) || threads_for(step_work) == 1;
    let is_narrow = task.q.dtype() != T::HELD;
    split(heads, if shares_heads { work } else { 0 }, |indices| {
        let memory = Scratch::of::<T>(Pass::room(shape, height))?;
        let held = is_narrow.then(|| Scratch::of::<T>(keys.saturating_mul(depth + width))).transpose()?;
        for index in indices {
            let head = Head::of(task, upstream, index);
            let [dq, dk, dv] = out.each_ref().map(|gradient| Grid::matrix(gradient, index));
            let sums = held.as_ref().map_or([dk, dv], |held| {
                [
                    Grid::dense(held.start::<T>(), depth),
                    Grid::dense(held.start::<T>(), width).skip(keys * depth),
                ]
            });
            // SAFETY: the memory is of the sizes asked for, and each head has its own matrices of the gradients.
            unsafe {
                'attempts: for with_care in [false, true] {
                    sums[0].row_start::<T>(0).write_bytes(0, keys * depth);
                    sums[1].row_start::<T>(0).write_bytes(0, keys * width);
                    for first in (0..queries).step_by(height) {
                        let queries = first..queries.min(first + height);
                        let pass = Pass::new::<T>(shape, &head, queries, memory.start(), with_care);
                        if !pass.run::<T>(dq, sums, if shares_heads { 0 } else { step_work })? && !with_care {
                            continue 'attempts;
                        }
                    }
                    break;
                }
                if is_narrow {
                    transfer(dk, sums[0], [keys, depth]);
                    transfer(dv, sums[1], [keys, width]);
                }
            }
        }
        Ok(())
    })
}

/// A block of queries in flight. Its matrices have a column per query, padded to whole vectors, unless they say not.
struct Pass<'a> {
    shape: Shape,
    head: &'a Head,
    queries: Range<usize>,
    columns: usize,
    with_care: bool,
    /// With care, a bit for each query whose result has a gradient of all zeros.
    unused: u64,
    /// The scaled queries, the gradient of the result, and that of the queries.
    q: Grid,
    upstream: Grid,
    dq: Grid,
    /// The queries and the gradient of the result, with a row per query.
    q_rows: Grid,
    upstream_rows: Grid,
    /// A row per key. At first each run's weights are relative to its own greatest score.
    weights: Grid,
    /// A row per key: the gradients of the weights, and later those of the scores.
    slopes: Grid,
    /// Three rows per run: its greatest score, and later the factor that its weights lack; the sum of its weights;
    /// and that of their products with their gradients.
    totals: Grid,
    /// One row: the weighted mean of the weights' gradients.
    mean: Grid,
}

impl<'a> Pass<'a> {
    /// The values of working memory that a block of this many queries needs.
    fn room(Shape { keys, depth, width, .. }: Shape, queries: usize) -> usize {
        let rows = 3 * (depth + width + MAX_LANES + keys.div_ceil(KEYS));
        keys.saturating_mul(2).saturating_add(rows).saturating_mul(queries.next_multiple_of(MAX_LANES))
    }

    /// # Safety
    ///
    /// The head must have this shape, and `memory` must have [`room`](Self::room).
    unsafe fn new<T: Real>(
        shape: Shape,
        head: &'a Head,
        queries: Range<usize>,
        memory: *mut T,
        with_care: bool,
    ) -> Self {
        let (Shape { keys, depth, width, .. }, first, count) = (shape, queries.start, queries.len());
        let [stride, columns] = padded::<T>(count);
        let mut next = memory;
        let mut matrix = |rows: usize, len: usize| {
            let matrix = Grid::dense(next, len.next_multiple_of(MAX_LANES));
            next = matrix.row_start(rows);
            matrix
        };
        let [q_rows, upstream_rows] = [depth, width].map(|len| matrix(count, len));
        let [q, upstream, dq, mean, totals, weights, slopes] =
            [depth, width, depth, 1, 3 * keys.div_ceil(KEYS), keys, keys].map(|rows| matrix(rows, stride));
        let mut unused = 0;
        // SAFETY: the caller vouches for the head and the memory, which the matrices above divide between them.
        unsafe {
            memory.write_bytes(0, totals.row_start::<T>(0).offset_from_unsigned(memory));
            transfer(q_rows, head.q.at(first, 0), [count, depth]);
            transfer(upstream_rows, head.mixed.at(first, 0), [count, width]);
            transfer(q, q_rows.transposed(), [depth, count]);
            transfer(upstream, upstream_rows.transposed(), [width, count]);
            scale::<T>(values(q, 0, depth * stride), shape.scale);
            if with_care {
                for query in 0..count {
                    let is_unused = values::<T>(upstream_rows, query, width).iter().all(|&x| x == T::ZERO);
                    unused |= u64::from(is_unused) << query;
                }
                // A NaN or an infinity in a query or a key makes its scores NaN, which their gradients pass on, or
                // infinite, where no small change moves them. So the products with those gradients take it as zero.
                keep_finite::<T>(values(q_rows, 0, count * q_rows.row));
                keep_finite::<T>(values(upstream_rows, 0, count * upstream_rows.row));
            }
        }
        Self {
            shape,
            head,
            queries,
            columns,
            with_care,
            unused,
            q,
            upstream,
            dq,
            q_rows,
            upstream_rows,
            weights,
            slopes,
            totals,
            mean,
        }
    }

    /// Writes the block's rows of `dq`, and adds to the `sums` for the keys and the values. Returns false if it met a
    /// number that is not finite.
    unsafe fn run<T: Real>(&self, dq: Grid, sums: [Grid; 2], work: usize) -> Result<bool> {
        let (Shape { keys, depth, width, .. }, count) = (self.shape, self.queries.len());
        let runs = self.shape.visible(self.queries.end - 1).div_ceil(KEYS);
        let copies = self.with_care || dq.dtype != T::HELD;
        let room = || Scratch::of::<T>(if copies { keys.min(KEYS) * depth.max(width) } else { 0 });
        // SAFETY: the caller vouches for the gradients. Each unit has its own run of keys, or its own queries.
        unsafe {
            split(runs, work, |runs| {
                let room = room()?;
                runs.for_each(|run| self.weigh::<T>(run, room.start()));
                Ok(())
            })?;
            self.combine::<T>(runs);
            split(runs, work, |runs| {
                runs.for_each(|run| self.add_to_keys::<T>(run, sums));
                Ok(())
            })?;
            split(self.columns.div_ceil(MAX_LANES), work, |vectors| {
                let (room, columns) =
                    (room()?, vectors.start * MAX_LANES..self.columns.min(vectors.end * MAX_LANES));
                (0..runs).for_each(|run| self.add_to_queries::<T>(run, columns.clone(), room.start()));
                Ok(())
            })?;
            transfer(dq.at(self.queries.start, 0), self.dq.transposed(), [count, depth]);
            // Keys, and the gradients of the scores, show in that of the queries; all else in the mean.
            let is_finite = |matrix: Grid, rows: usize| are_finite::<T>(values(matrix, 0, rows * matrix.row));
            Ok(is_finite(self.dq, depth) && is_finite(self.mean, 1) && is_finite(self.q_rows, count))
        }
    }

    #[inline]
    unsafe fn sight(&self, run: usize) -> Option<Sight> {
        // SAFETY: the head has this shape.
        let mut sight = unsafe { Sight::of(self.shape, self.head.mask, self.queries.clone(), run * KEYS) }?;
        if self.unused != 0 {
            (0..QUERIES).filter(|query| self.unused >> query & 1 != 0).for_each(|query| sight.blind(query));
        }
        Some(sight)
    }

    /// Finds one run's weights, their gradients and its totals. `room` is for a copy of its keys or values.
    unsafe fn weigh<T: Real>(&self, run: usize, room: *mut T) {
        let Self { shape: Shape { depth, width, .. }, head, columns, with_care, .. } = *self;
        let (totals, stride, hidden) =
            (self.totals.at(3 * run, 0), self.totals.row, T::of(f64::NEG_INFINITY));
        // SAFETY: the caller vouches for the pass and the room.
        unsafe {
            let Some(sight) = &self.sight(run) else {
                values(totals, 0, stride).fill(hidden);
                return values(totals, 1, 2 * stride).fill(T::ZERO);
            };
            let (key, keys) = (sight.keys.start, sight.keys.len());
            let (weights, slopes) = (self.weights.at(key, 0), self.slopes.at(key, 0));
            let product =
                |out, a, b, k| Block { out, a, b, m: keys, k, n: columns, packed: None, accumulate: false };
            let mut ahead = Lines::of(head.v.at(key, 0), [keys, width]);
            let k = widened(head.k.at(key, 0), [keys, depth], room, false);
            product(weights, k, self.q, depth).run::<T>(&mut ahead);
            sight.hide(weights, hidden);
            ahead = Lines::of(head.k.at(key + keys, 0), [KEYS.min(self.shape.keys - key - keys), depth]);
            let v = widened(head.v.at(key, 0), [keys, width], room, with_care);
            if with_care {
                cap::<T>(values(weights, 0, keys * stride));
                keep_finite::<T>(values(v, 0, keys * width));
            }
            product(slopes, v, self.upstream, width).run::<T>(&mut ahead);
            if with_care {
                self.add_non_finite_values::<T>(
                    slopes,
                    widened(head.v.at(key, 0), [keys, width], room, true),
                    keys,
                );
                sight.hide(slopes, T::ZERO);
            }
            vectorize!(T, |zero| for column in (0..columns).step_by(zero.lanes()) {
                let all = zero.lanes();
                let at = |grid: Grid, row: usize| grid.row_start::<T>(row).add(column);
                let [peak, sum] = exponentiate::<T, _>(zero, weights.at(0, column), keys, zero.splat(hidden));
                let (mut dot, mut other) = (zero, zero);
                for key in 0..keys {
                    (dot, other) = (
                        other,
                        zero.load(at(weights, key), all).mul_add(zero.load(at(slopes, key), all), dot),
                    );
                }
                peak.store(at(totals, 0), all);
                sum.store(at(totals, 1), all);
                (dot + other).store(at(totals, 2), all);
            })
        }
    }

    /// Adds the terms of the values that are not finite to the weights' gradients, but for those that meet a zero.
    #[cold]
    unsafe fn add_non_finite_values<T: Real>(&self, slopes: Grid, v: Grid, keys: usize) {
        // SAFETY: the caller vouches for this many dense rows of both.
        unsafe {
            for key in 0..keys {
                let features = values::<T>(v, key, self.shape.width).iter().enumerate();
                for (feature, &x) in features.filter(|(_, x)| !is_finite(**x)) {
                    let factors = values::<T>(self.upstream, feature, self.columns);
                    for (slope, &factor) in values::<T>(slopes, key, self.columns).iter_mut().zip(&*factors) {
                        *slope = slope.plus(if factor == T::ZERO { T::ZERO } else { factor.times(x) });
                    }
                }
            }
        }
    }

    /// Finds the factor of each run, and the mean. A query that sees no key gets factors of 0.
    unsafe fn combine<T: Real>(&self, runs: usize) {
        // SAFETY: the caller vouches for the totals of this many runs.
        unsafe {
            vectorize!(T, |zero| for column in (0..self.columns).step_by(zero.lanes()) {
                let all = zero.lanes();
                let at = |run: usize, row: usize| self.totals.row_start::<T>(3 * run + row).add(column);
                let (mut peak, mut sum, mut mean) = (zero.splat(T::of(f64::NEG_INFINITY)), zero, zero);
                for run in 0..runs {
                    peak = zero.load(at(run, 0), all).max(peak);
                }
                for run in 0..runs {
                    let fade = (zero.load(at(run, 0), all) - shift::<T, _>(zero, peak)).decay();
                    fade.store(at(run, 0), all);
                    sum = fade.mul_add(zero.load(at(run, 1), all), sum);
                }
                let sum = sum.if_equal(zero, zero.splat(T::ONE), sum);
                for run in 0..runs {
                    let factor = zero.load(at(run, 0), all) / sum;
                    factor.store(at(run, 0), all);
                    mean = factor.mul_add(zero.load(at(run, 2), all), mean);
                }
                mean.store(self.mean.row_start::<T>(0).add(column), all);
            })
        }
    }

    /// Completes one run's weights, finds the gradients of its scores, and adds to those of its keys and values.
    unsafe fn add_to_keys<T: Real>(&self, run: usize, [dk, dv]: [Grid; 2]) {
        let (Shape { depth, width, scale, .. }, count) = (self.shape, self.queries.len());
        // SAFETY: the caller vouches for the pass and the gradients.
        unsafe {
            let Some(sight) = &self.sight(run) else { return };
            let (key, keys) = (sight.keys.start, sight.keys.len());
            let (weights, slopes) = (self.weights.at(key, 0), self.slopes.at(key, 0));
            vectorize!(T, |zero| for column in (0..self.columns).step_by(zero.lanes()) {
                let (all, scale) = (zero.lanes(), zero.splat(T::of(scale)));
                let at = |grid: Grid, row: usize| grid.row_start::<T>(row).add(column);
                let (factor, mean) =
                    (zero.load(at(self.totals, 3 * run), all), zero.load(at(self.mean, 0), all));
                for key in 0..keys {
                    let weight = zero.load(at(weights, key), all) * factor;
                    weight.store(at(weights, key), all);
                    (weight * (zero.load(at(slopes, key), all) - mean) * scale).store(at(slopes, key), all);
                }
            });
            if self.with_care {
                sight.hide(weights, T::ZERO);
                sight.hide(slopes, T::ZERO);
                self.add_non_finite_upstream::<T>(dv.at(key, 0), weights, sight);
            }
            for (out, a, b, n) in [(dv, weights, self.upstream_rows, width), (dk, slopes, self.q_rows, depth)]
            {
                Block { out: out.at(key, 0), a, b, m: keys, k: count, n, packed: None, accumulate: true }
                    .run::<T>(&mut { Lines::NONE });
            }
        }
    }

    /// Adds each NaN and infinity in the gradient of a query's result to those of the values that it sees.
    #[cold]
    unsafe fn add_non_finite_upstream<T: Real>(&self, dv: Grid, weights: Grid, sight: &Sight) {
        // SAFETY: the caller vouches for a row of both for each key in sight.
        unsafe {
            for feature in 0..self.shape.width {
                let queries = values::<T>(self.upstream, feature, self.queries.len()).iter().enumerate();
                for (query, &x) in queries.filter(|(_, x)| !is_finite(**x)) {
                    for key in (0..sight.keys.len()).filter(|&key| sight.sees(query, key)) {
                        let sum = dv.row_start::<T>(key).add(feature);
                        *sum = (*sum).plus(x.times(*weights.row_start::<T>(key).add(query)));
                    }
                }
            }
        }
    }

    /// Adds one run's terms to the gradients of some of the queries. `room` is for a copy of its keys.
    unsafe fn add_to_queries<T: Real>(&self, run: usize, columns: Range<usize>, room: *mut T) {
        let depth = self.shape.depth;
        // SAFETY: the caller vouches for the pass and the room.
        unsafe {
            let Some(Sight { keys, .. }) = self.sight(run) else { return };
            let k = widened(self.head.k.at(keys.start, 0), [keys.len(), depth], room, self.with_care);
            if self.with_care {
                keep_finite::<T>(values(k, 0, keys.len() * depth));
            }
            let (out, b) = (self.dq.at(0, columns.start), self.slopes.at(keys.start, columns.start));
            let (m, n) = (depth, columns.len());
            Block { out, a: k.transposed(), b, m, k: keys.len(), n, packed: None, accumulate: true }
                .run::<T>(&mut { Lines::NONE });
        }
    }
}
