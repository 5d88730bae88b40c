//! What a block of queries adds to the gradients.
//!
//! It first finds its weights for all the keys, and their gradients. That takes no more products than to rebuild the
//! weights from totals that the forward pass kept, and needs nothing of that pass.

use std::ops::Range;

use super::adjust::{add_bias, soft_cap};
use super::forward::{exponentiate, shift};
use super::sight::Sight;
use super::{
    Head, KEYS, QUERIES, Shape, are_finite, cap, is_finite, keep_finite, padded, scale, transfer, values,
    widened,
};
use crate::Result;
use crate::cpu::grid::Grid;
use crate::cpu::math::Exponential;
use crate::cpu::number::Real;
use crate::cpu::parallel::split;
use crate::cpu::prefetch::Lines;
use crate::cpu::product::tile::Block;
use crate::cpu::simd::{MAX_LANES, vectorize};
use crate::pool::Scratch;

/// A block of queries in flight. Its matrices have a column per query, padded to whole vectors, unless they say not.
pub(super) struct Pass<'a> {
    shape: Shape,
    head: &'a Head,
    queries: Range<usize>,
    /// The runs of keys that they may see. The matrices below start at the first of those.
    runs: Range<usize>,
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
    /// A row per key, with a soft cap or a bias: the slopes of the cap, and later the gradients of the bias.
    adjusted: Option<Grid>,
    /// Three rows per run: its greatest score, and later the factor that its weights lack; the sum of its weights;
    /// and that of their products with their gradients.
    totals: Grid,
    /// One row: the weighted mean of the weights' gradients.
    mean: Grid,
}

impl<'a> Pass<'a> {
    /// The values of working memory that a block of this many queries needs.
    pub(super) fn room(shape @ Shape { depth, width, .. }: Shape, queries: usize) -> usize {
        let [keys, adjusted] = Self::rows(shape);
        let rows = 3 * (depth + width + MAX_LANES + keys.div_ceil(KEYS));
        let rows = keys.saturating_mul(2).saturating_add(adjusted).saturating_add(rows);
        rows.saturating_mul(queries.next_multiple_of(MAX_LANES))
    }

    /// The rows of `weights`, and those of `adjusted`.
    fn rows(shape: Shape) -> [usize; 2] {
        let keys = shape.keys.min(shape.reach().saturating_add(KEYS));
        [keys, if shape.has_bias || shape.soft_cap.is_some() { keys } else { 0 }]
    }

    /// # Safety
    ///
    /// The head must have this shape, and `memory` must have [`room`](Self::room).
    pub(super) unsafe fn new<T: Real>(
        shape: Shape,
        head: &'a Head,
        queries: Range<usize>,
        memory: *mut T,
        with_care: bool,
    ) -> Self {
        let (Shape { depth, width, .. }, first, count) = (shape, queries.start, queries.len());
        let ([keys, adjusted_rows], visible) = (Self::rows(shape), shape.visible(queries.clone()));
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
        let adjusted = (adjusted_rows > 0).then(|| matrix(adjusted_rows, stride));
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
            runs: visible.start / KEYS..visible.end.div_ceil(KEYS),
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
            adjusted,
            totals,
            mean,
        }
    }

    /// Writes the block's rows of `dq`, and adds to the `sums` for the keys and the values. Returns false if it met a
    /// number that is not finite.
    pub(super) unsafe fn run<T: Real>(&self, dq: Grid, sums: [Grid; 2], work: usize) -> Result<bool> {
        let (Shape { keys, depth, width, .. }, count) = (self.shape, self.queries.len());
        let runs = self.runs.len();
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

    /// After [`run`](Self::run), adds to the gradient of the bias, in which all queries may share one row.
    pub(super) unsafe fn add_to_bias<T: Real>(&self, sums: Grid, work: usize) -> Result<()> {
        let (adjusted, count) = (self.adjusted.expect("a bias has its rows"), self.queries.len());
        split(self.runs.len(), work, |runs| {
            let room = Scratch::of::<T>(count * KEYS)?;
            let turned = Grid::dense(room.start::<T>(), KEYS);
            // SAFETY: the caller vouches for the gradient, and each unit has its own run of keys.
            unsafe {
                for Sight { keys, .. } in runs.filter_map(|run| self.sight(run)) {
                    transfer(turned, self.of_key(adjusted, keys.start).transposed(), [count, keys.len()]);
                    for (row, query) in self.queries.clone().enumerate() {
                        let terms = values::<T>(turned, row, keys.len());
                        let sums = values::<T>(sums.at(query, keys.start), 0, keys.len());
                        sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum = (*sum).plus(*term));
                    }
                }
            }
            Ok(())
        })
    }

    /// A matrix that has a row per key, from this key on.
    #[inline]
    fn of_key(&self, matrix: Grid, key: usize) -> Grid {
        matrix.at(key - self.runs.start * KEYS, 0)
    }

    #[inline]
    unsafe fn sight(&self, run: usize) -> Option<Sight> {
        let key = (self.runs.start + run) * KEYS;
        // SAFETY: the head has this shape.
        let mut sight = unsafe { Sight::of(self.shape, self.head.mask, self.queries.clone(), key) }?;
        if let Some(bias) = self.head.bias.filter(|_| self.with_care) {
            // SAFETY: likewise.
            unsafe { sight.heed(bias, self.queries.clone()) };
        }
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
            let (weights, slopes) = (self.of_key(self.weights, key), self.of_key(self.slopes, key));
            let product =
                |out, a, b, k| Block { out, a, b, m: keys, k, n: columns, packed: None, accumulate: false };
            let mut ahead = Lines::of(head.v.at(key, 0), [keys, width]);
            let k = widened(head.k.at(key, 0), [keys, depth], room, false);
            product(weights, k, self.q, depth).run::<T>(&mut ahead);
            if let Some(cap) = self.shape.soft_cap {
                soft_cap::<T>(weights, [keys, columns], cap, self.adjusted.map(|it| self.of_key(it, key)));
            }
            if let Some(bias) = head.bias {
                let bias = bias.at(self.queries.start, key).transposed();
                add_bias::<T>(weights, [keys, self.queries.len()], bias, slopes);
            }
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
            self.thin::<T>(slopes, sight);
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

    /// Applies any dropout to a matrix with a row for each key in sight.
    #[inline]
    unsafe fn thin<T: Real>(&self, matrix: Grid, Sight { keys, .. }: &Sight) {
        if let Some(draws) = self.head.draws {
            let draws = draws.at(self.queries.start, keys.start).transposed();
            // SAFETY: the caller vouches for the matrix.
            unsafe { draws.thin::<T>(matrix, [keys.len(), self.columns]) };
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
            let (weights, slopes) = (self.of_key(self.weights, key), self.of_key(self.slopes, key));
            let adjusted = self.adjusted.map(|it| self.of_key(it, key));
            let is_capped = self.shape.soft_cap.is_some();
            vectorize!(T, |zero| for column in (0..self.columns).step_by(zero.lanes()) {
                let (all, scale) = (zero.lanes(), zero.splat(T::of(scale)));
                let at = |grid: Grid, row: usize| grid.row_start::<T>(row).add(column);
                let (factor, mean) =
                    (zero.load(at(self.totals, 3 * run), all), zero.load(at(self.mean, 0), all));
                for key in 0..keys {
                    let weight = zero.load(at(weights, key), all) * factor;
                    weight.store(at(weights, key), all);
                    let by_score = weight * (zero.load(at(slopes, key), all) - mean);
                    let mut slope = scale;
                    if let Some(adjusted) = adjusted {
                        if is_capped {
                            slope = slope * zero.load(at(adjusted, key), all);
                        }
                        by_score.store(at(adjusted, key), all);
                    }
                    (by_score * slope).store(at(slopes, key), all);
                }
            });
            self.thin::<T>(weights, sight);
            if self.with_care {
                adjusted.inspect(|&adjusted| sight.hide(adjusted, T::ZERO));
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
            let (out, b) =
                (self.dq.at(0, columns.start), self.of_key(self.slopes, keys.start).at(0, columns.start));
            let (m, n) = (depth, columns.len());
            Block { out, a: k.transposed(), b, m, k: keys.len(), n, packed: None, accumulate: true }
                .run::<T>(&mut { Lines::NONE });
        }
    }
}
