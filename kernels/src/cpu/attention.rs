//! Attention that never stores the whole score matrix.
//!
//! A block of queries meets the keys a block at a time, under a running maximum and sum. The queries lie along
//! the lanes of the vectors. So the softmax needs no work across lanes, and keys and values, being the left
//! operands of both products, are read in place whatever their strides.

use super::grid::{Grid, transfer};
use super::math::Exponential;
use super::normalize::softmax_rows;
use super::number::Real;
use super::parallel::split;
use super::prefetch::Lines;
use super::product::thin::{reads_in_place, row_times};
use super::product::tile::Block;
use super::rows::Rows;
use super::simd::{MAX_LANES, vectorize};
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
            units.for_each(|unit| unsafe {
                one_query::<T>(shape, &head(unit / queries), unit % queries, memory.start())
            });
            Ok(())
        });
    }
    let blocks = queries.div_ceil(QUERIES);
    split(heads * blocks, volume / 8, |units| {
        let memory =
            Scratch::of::<T>((depth + width).saturating_add(KEYS + 2).saturating_mul(QUERIES + KEYS))?;
        for unit in units {
            // SAFETY: the memory is of the size asked for, and each unit has its own rows of the output.
            unsafe { query_block::<T>(shape, &head(unit / blocks), unit % blocks * QUERIES, memory.start()) };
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
unsafe fn one_query<T: Real>(shape: Shape, head: &Head, query: usize, memory: *mut T) {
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
        }
        transfer(head.out.at(query, 0), Grid::dense(result, width), [1, width]);
    }
}

unsafe fn scale<T: Real>(values: *mut T, len: usize, factor: f64) {
    // SAFETY: the caller vouches for `len` values.
    unsafe { std::slice::from_raw_parts_mut(values, len) }
        .iter_mut()
        .for_each(|value| *value = value.times(T::of(factor)));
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

/// # Safety
///
/// `memory` must hold `(depth + width + KEYS + 2) * (QUERIES + KEYS)` values.
unsafe fn query_block<T: Real>(shape: Shape, head: &Head, first: usize, memory: *mut T) {
    let Shape { depth, width, .. } = shape;
    let count = QUERIES.min(shape.queries - first);
    let columns = count.next_multiple_of(MAX_LANES);
    let q = Grid::dense(memory, columns);
    let (result, totals, scores) = (q.at(depth, 0), q.at(depth + width, 0), q.at(depth + width + 2, 0));
    let running = Running { scores, result, totals, columns, width };
    let hidden = T::of(f64::NEG_INFINITY);
    // SAFETY: the caller vouches for the head and the memory, which the matrices above divide between them.
    unsafe {
        let widened = |from: Grid, size: [usize; 2]| {
            if from.dtype == T::HELD {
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
            let k = widened(head.k.at(key, 0), [keys, depth]);
            Block { out: scores, a: k, b: q, m: keys, k: depth, n: columns, packed: None, accumulate: false }
                .run::<T>(&mut ahead);
            if let Some(mask) = head.mask {
                apply_mask::<T>(scores.transposed(), mask.at(first, key), [count, keys]);
            }
            for late in shape.visible(first).max(key)..key + keys {
                let blind = late + shape.queries - shape.keys - first;
                std::slice::from_raw_parts_mut(scores.row_start(late - key), blind).fill(hidden);
            }
            running.weigh::<T>(keys);
            ahead = Lines::of(head.k.at(key + keys, 0), [KEYS.min(shape.keys - key - keys), depth]);
            let v = widened(head.v.at(key, 0), [keys, width]).transposed();
            Block {
                out: result,
                a: v,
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
    }
}

impl Running {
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
