//! Attention that never stores the whole score matrix.
//!
//! A block of queries meets the keys a block at a time, under a running maximum and sum. The queries lie along
//! the lanes of the vectors. So the softmax needs no work across lanes, and keys and values, being the left
//! operands of both products, are read in place whatever their strides.
//!
//! A hidden key's score is replaced, so only its value can leak, as zero times a NaN or an infinity. A result that is
//! not finite is therefore computed again from a copy of the values that has none, with the same sums in the same
//! order.

use super::grid::{Grid, transfer};
use super::masked_product::{allows, are_finite, is_finite};
use super::math::Exponential;
use super::number::Real;
use super::parallel::split;
use super::prefetch::Lines;
use super::product::thin::{reads_in_place, row_times};
use super::product::tile::Block;
use super::rows::Rows;
use super::simd::{MAX_LANES, vectorize};
use super::softmax::softmax_rows;
use crate::pool::Scratch;
use crate::{Array, DType, Result};

const QUERIES: usize = 64;
const KEYS: usize = 96;
/// Fewer queries than this would leave most lanes idle, and go one by one.
const FEW: usize = 4;

/// The sizes and options that all heads share.
#[derive(Clone, Copy)]
struct Shape {
    queries: usize,
    keys: usize,
    depth: usize,
    width: usize,
    causal: bool,
    scale: f64,
}

impl Shape {
    /// How many keys, from the first on, causality lets a query see.
    fn visible(&self, query: usize) -> usize {
        if self.causal { (query + 1 + self.keys).saturating_sub(self.queries) } else { self.keys }
    }
}

/// The matrices at one position of the batch.
struct Head {
    out: Grid,
    q: Grid,
    k: Grid,
    v: Grid,
    mask: Option<Grid>,
}

pub(crate) fn attention(
    out: &mut Array,
    q: &Array,
    k: &Array,
    v: &Array,
    mask: Option<&Array>,
    causal: bool,
    scale: f64,
) -> Result<()> {
    let batch = q.dims().len() - 2;
    let ([queries, depth], [keys, width]) =
        ([0, 1].map(|i| q.dims()[batch + i]), [0, 1].map(|i| v.dims()[batch + i]));
    let shape = Shape { queries, keys, depth, width, causal, scale };
    let head = |index: usize| {
        let [out, q, k, v] = [&*out, q, k, v].map(|array| Grid::matrix(array, index));
        Head { out, q, k, v, mask: mask.map(|mask| Grid::matrix(mask, index)) }
    };
    let heads = q.dims()[..batch].iter().product();
    if q.dtype() == DType::F64 { run::<f64>(shape, heads, &head) } else { run::<f32>(shape, heads, &head) }
}

fn run<T: Real>(shape: Shape, heads: usize, head: &(dyn Fn(usize) -> Head + Sync)) -> Result<()> {
    let Shape { queries, keys, depth, width, .. } = shape;
    let volume = (heads * queries).saturating_mul(keys).saturating_mul(depth + width);
    let Head { k, v, .. } = head(0);
    let in_place = reads_in_place::<T>(k.transposed(), depth, keys) && reads_in_place::<T>(v, keys, width);
    if queries < FEW && depth > 0 && in_place {
        return split(heads * queries, volume.saturating_mul(2), |units| {
            let memory = Scratch::of::<T>(keys.saturating_add(depth + width))?;
            // SAFETY: the memory is of the size asked for, and each unit has its own row of the output.
            units.into_iter().try_for_each(|unit| unsafe {
                one_query::<T>(shape, &head(unit / queries), unit % queries, memory.start())
            })
        });
    }
    let blocks = queries.div_ceil(QUERIES);
    split(heads * blocks, volume / 8, |units| {
        let memory =
            Scratch::of::<T>((depth + width).saturating_add(KEYS + 2).saturating_mul(QUERIES + KEYS))?;
        for unit in units {
            let (head, first) = (head(unit / blocks), unit % blocks * QUERIES);
            // SAFETY: the memory is of the size asked for, and each unit has its own rows of the output.
            let attend =
                |with_care| unsafe { query_block::<T>(shape, &head, first, memory.start(), with_care) };
            if !attend(false) {
                attend(true);
            }
        }
        Ok(())
    })
}

/// Sets the scores that the mask hides to -∞. Both are queries by keys.
unsafe fn apply_mask<T: Real>(scores: Grid, mask: Grid, [queries, keys]: [usize; 2]) {
    for key in 0..keys {
        let (scores, mask) = (scores.transposed(), mask.transposed());
        let (score, seen) = (scores.row_start::<T>(key), mask.row_start::<u8>(key));
        for query in 0..queries {
            // SAFETY: the caller vouches for both matrices.
            unsafe {
                let (score, seen) = (score.add(query * scores.column), *seen.add(query * mask.column) != 0);
                *score = std::hint::select_unpredictable(seen, *score, T::of(f64::NEG_INFINITY));
            }
        }
    }
}

/// # Safety
///
/// `memory` must hold `keys + depth + width` values, and keys and values must be readable in place.
unsafe fn one_query<T: Real>(shape: Shape, head: &Head, query: usize, memory: *mut T) -> Result<()> {
    let Shape { depth, width, .. } = shape;
    let keys = shape.visible(query);
    // SAFETY: the caller vouches for the head and the memory.
    unsafe {
        let (q, result, scores) = (memory, memory.add(depth), memory.add(depth + width));
        let row = Grid::dense(scores, keys);
        transfer(Grid::dense(q, depth), head.q.at(query, 0), [1, depth]);
        scale(q, depth, shape.scale);
        if keys == 0 {
            result.write_bytes(0, width);
        } else {
            row_times(scores, q, head.k.transposed(), depth, keys);
            if let Some(mask) = head.mask {
                apply_mask::<T>(row, mask.at(query, 0), [1, keys]);
            }
            softmax_rows::<T>(Rows { to: row, from: row, count: 1 }, keys, false);
            row_times(result, scores, head.v, keys, width);
            if head.mask.is_some() && !are_finite(std::slice::from_raw_parts(result, width)) {
                let memory = Scratch::of::<T>(keys.saturating_mul(width))?;
                let dense = |row| Grid::dense(memory.start::<T>(), row);
                let copy = if head.v.column == 1 { dense(width) } else { dense(keys).transposed() };
                transfer(copy, head.v, [keys, width]);
                for key in (0..keys).filter(|&key| !allows(head.mask, query, key)) {
                    (0..width).for_each(|at| *copy.row_start::<T>(key).add(at * copy.column) = T::ZERO);
                }
                row_times(result, scores, copy, keys, width);
            }
        }
        transfer(head.out.at(query, 0), Grid::dense(result, width), [1, width]);
    }
    Ok(())
}

unsafe fn scale<T: Real>(values: *mut T, len: usize, factor: f64) {
    // SAFETY: the caller vouches for `len` values.
    unsafe { std::slice::from_raw_parts_mut(values, len) }
        .iter_mut()
        .for_each(|value| *value = value.times(T::of(factor)));
}

/// Scores of +∞ share all of their query's weight, as in a softmax. They do so if they count as the greatest number.
fn cap<T: Real>(scores: &mut [T]) {
    let greatest = T::of(if T::HELD == DType::F64 { f64::MAX } else { f32::MAX.into() });
    scores.iter_mut().for_each(|score| *score = if *score > greatest { greatest } else { *score });
}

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

/// Returns false if it met a value or a weight that is not finite. Unless it ran `with_care`, the value may have
/// reached a query from which it is hidden, and the weight may be that of a score of +∞.
///
/// # Safety
///
/// `memory` must hold `(depth + width + KEYS + 2) * (QUERIES + KEYS)` values.
unsafe fn query_block<T: Real>(
    shape: Shape,
    head: &Head,
    first: usize,
    memory: *mut T,
    with_care: bool,
) -> bool {
    let Shape { depth, width, .. } = shape;
    let count = QUERIES.min(shape.queries - first);
    let columns = count.next_multiple_of(MAX_LANES);
    let q = Grid::dense(memory, columns);
    let (result, totals, scores) = (q.at(depth, 0), q.at(depth + width, 0), q.at(depth + width + 2, 0));
    let running = Running { scores, result, totals, columns, width };
    let hidden = T::of(f64::NEG_INFINITY);
    // SAFETY: the caller vouches for the head and the memory, which the matrices above divide between them.
    unsafe {
        let widened = |from: Grid, size: [usize; 2], must_copy: bool| {
            if from.dtype == T::HELD && !must_copy {
                return from;
            }
            let copy = Grid::dense(scores.row_start::<T>(KEYS), size[1]);
            transfer(copy, from, size);
            copy
        };
        memory.write_bytes(0, (depth + width + 2) * columns);
        std::slice::from_raw_parts_mut(totals.row_start(0), columns).fill(hidden);
        transfer(q, head.q.at(first, 0).transposed(), [depth, count]);
        scale(memory, depth * columns, shape.scale);
        let end = shape.visible(first + count - 1);
        for key in (0..end).step_by(KEYS) {
            let keys = KEYS.min(end - key);
            let mut ahead = Lines::of(head.v.at(key, 0), [keys, width]);
            let k = widened(head.k.at(key, 0), [keys, depth], false);
            Block { out: scores, a: k, b: q, m: keys, k: depth, n: columns, packed: None, accumulate: false }
                .run::<T>(&mut ahead);
            if let Some(mask) = head.mask {
                apply_mask::<T>(scores.transposed(), mask.at(first, key), [count, keys]);
            }
            for late in shape.visible(first).max(key)..key + keys {
                let blind = late + shape.queries - shape.keys - first;
                std::slice::from_raw_parts_mut(scores.row_start(late - key), blind).fill(hidden);
            }
            if with_care {
                cap(std::slice::from_raw_parts_mut(scores.row_start::<T>(0), keys * columns));
            }
            running.weigh::<T>(keys);
            ahead = Lines::of(head.k.at(key + keys, 0), [KEYS.min(shape.keys - key - keys), depth]);
            let v = widened(head.v.at(key, 0), [keys, width], with_care);
            if with_care {
                running.take_non_finite::<T>(v, [count, keys], &|query, row| {
                    key + row < shape.visible(first + query) && allows(head.mask, first + query, key + row)
                });
            }
            Block {
                out: result,
                a: v.transposed(),
                b: scores,
                m: width,
                k: keys,
                n: columns,
                packed: None,
                accumulate: true,
            }
            .run::<T>(&mut ahead);
        }
        running.finish::<T>();
        transfer(head.out.at(first, 0), result.transposed(), [count, width]);
        // Every value has met every query, with a weight of zero or not, so one query tells for all.
        (0..width).all(|row| is_finite(*result.row_start::<T>(row)))
            && are_finite(std::slice::from_raw_parts(totals.row_start::<T>(1), count))
    }
}

impl Running {
    /// Puts zero in the place of each NaN and infinity of `values`, a dense copy, and adds it to the results of the
    /// queries that see its key. Its weight is positive, and so would change nothing.
    #[cold]
    unsafe fn take_non_finite<T: Real>(
        self,
        values: Grid,
        [queries, keys]: [usize; 2],
        sees: &dyn Fn(usize, usize) -> bool,
    ) {
        for key in 0..keys {
            // SAFETY: the caller vouches for the copy.
            let value = unsafe { std::slice::from_raw_parts_mut(values.row_start::<T>(key), self.width) };
            if are_finite(value) {
                continue;
            }
            let seen: [bool; QUERIES] = std::array::from_fn(|query| query < queries && sees(query, key));
            let is_seen = seen.contains(&true);
            for (row, x) in value.iter_mut().enumerate().filter(|(_, x)| !is_finite(**x)) {
                let x = std::mem::replace(x, T::ZERO);
                if is_seen {
                    // SAFETY: the caller vouches for the result.
                    let sums =
                        unsafe { std::slice::from_raw_parts_mut(self.result.row_start::<T>(row), queries) };
                    sums.iter_mut()
                        .zip(seen)
                        .for_each(|(sum, seen)| *sum = sum.plus(if seen { x } else { T::ZERO }));
                }
            }
        }
    }

    /// Turns this many rows of scores into weights, and rescales what came before to the new maximum.
    unsafe fn weigh<T: Real>(self, keys: usize) {
        // SAFETY: the caller vouches for the matrices, whose rows are whole vectors.
        unsafe {
            vectorize!(T, |zero| for column in (0..self.columns).step_by(zero.lanes()) {
                let (all, lowest) = (zero.lanes(), zero.splat(T::of(f64::NEG_INFINITY)));
                let at = |grid: Grid, row: usize| grid.row_start::<T>(row).add(column);
                let old_peak = zero.load(at(self.totals, 0), all);
                let (mut peak, mut other) = (old_peak, old_peak);
                for key in 0..keys {
                    (peak, other) = (other, zero.load(at(self.scores, key), all).max(peak));
                }
                let peak = peak.max(other);
                let shift = peak.if_equal(lowest, zero, peak);
                let mut sum = zero;
                for key in 0..keys {
                    let weight = (zero.load(at(self.scores, key), all) - shift).decay();
                    weight.store(at(self.scores, key), all);
                    sum = sum + weight;
                }
                let fade = (old_peak - shift).decay();
                peak.store(at(self.totals, 0), all);
                zero.load(at(self.totals, 1), all).mul_add(fade, sum).store(at(self.totals, 1), all);
                for row in 0..self.width {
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
