//! Attention and its gradients, which never store the whole score matrix.
//!
//! A block of queries meets the keys a run at a time. The queries lie along the lanes of the vectors. So the softmax
//! needs no work across lanes, and keys and values, being the left operands of their products, are read in place
//! whatever their strides.
//!
//! A hidden pair has a weight of zero, but zero times a NaN or an infinity is NaN. Such a leak always leaves a result
//! that is not finite. That result is then computed again, with care, from copies that have no such numbers, with the
//! same sums in the same order.

mod adjust;
mod backward;
mod dropout;
mod few_queries;
mod forward;
mod gradients;
mod sight;

use std::ops::Range;

use super::grid::{self, Grid};
use super::number::Real;
use super::parallel::split;
use super::product::thin::lies_in_slices;
use super::product::tile::Panels;
use super::simd::MAX_LANES;
use crate::pool::Scratch;
use crate::{Array, Attention, DType, Result};
use dropout::Draws;
pub(crate) use dropout::kept_weights;
pub(crate) use gradients::gradients;

/// The most queries in a block, and the most keys in a run.
const QUERIES: usize = 64;
const KEYS: usize = 96;
/// Up to this many queries would leave too many lanes idle.
const FEW: usize = 8;

/// The sizes and options that all heads share.
#[derive(Clone, Copy)]
struct Shape {
    heads: usize,
    queries: usize,
    keys: usize,
    depth: usize,
    width: usize,
    /// The bounds on a key's position less its query's.
    diagonals: [i64; 2],
    scale: f64,
    soft_cap: Option<f64>,
    has_bias: bool,
}

impl Shape {
    fn of(&Attention { q, v, bias, ref weighting, .. }: &Attention<'_>) -> Self {
        let (batch, &[queries, depth]) = q.dims().split_last_chunk().expect("a matrix has two axes");
        let [keys, width] = [0, 1].map(|axis| v.dims()[batch.len() + axis]);
        Self {
            heads: batch.iter().product(),
            queries,
            keys,
            depth,
            width,
            diagonals: weighting.diagonals(queries, keys),
            scale: weighting.scale,
            soft_cap: weighting.soft_cap,
            has_bias: bias.is_some(),
        }
    }

    /// The keys that causality and the window let any of these queries see.
    #[inline]
    fn visible(&self, queries: Range<usize>) -> Range<usize> {
        let key = |query: usize, diagonal: i64| ((query as i64 + diagonal).max(0) as usize).min(self.keys);
        key(queries.start, self.diagonals[0])..key(queries.end, self.diagonals[1])
    }

    /// No block of queries sees more keys than this.
    fn reach(&self) -> usize {
        self.keys.min((self.diagonals[1] - self.diagonals[0]).max(0) as usize + self.queries.min(QUERIES))
    }

    /// The multiplications of the forward pass, if every key in reach is seen.
    fn volume(&self) -> usize {
        (self.heads * self.queries).saturating_mul(self.reach()).saturating_mul(self.depth + self.width)
    }
}

/// The matrices at one position of the batch.
struct Head {
    /// The result, or its gradient.
    mixed: Grid,
    q: Grid,
    k: Grid,
    v: Grid,
    mask: Option<Grid>,
    bias: Option<Grid>,
    draws: Option<Draws>,
}

impl Head {
    fn of(task: &Attention<'_>, mixed: &Array, index: usize) -> Self {
        let [mixed, q, k, v] = [mixed, task.q, task.k, task.v].map(|array| Grid::matrix(array, index));
        let [mask, bias] = [task.mask, task.bias].map(|array| Some(Grid::matrix(array?, index)));
        Self { mixed, q, k, v, mask, bias, draws: task.weighting.dropout.map(|it| Draws::of(it, index)) }
    }
}

pub(crate) fn attention(out: &mut Array, task: &Attention<'_>) -> Result<()> {
    if task.q.dtype() == DType::F64 { run::<f64>(task, out) } else { run::<f32>(task, out) }
}

fn run<T: Real>(task: &Attention<'_>, out: &Array) -> Result<()> {
    let shape @ Shape { heads, queries, keys, depth, width, .. } = Shape::of(task);
    let Head { k, v, .. } = Head::of(task, out, 0);
    if queries <= FEW && depth > 0 && lies_in_slices(k, keys, depth) && lies_in_slices(v, keys, width) {
        return split(heads, (shape.volume() / queries).saturating_mul(2 + queries / 4), |mut heads| {
            let memory = Scratch::of::<T>(few_queries::room(shape))?;
            // SAFETY: the memory is of the size asked for, and each head has its own matrix of the output.
            heads.try_for_each(|head| unsafe {
                few_queries::attend::<T>(shape, &Head::of(task, out, head), memory.start())
            })
        });
    }
    let blocks = queries.div_ceil(QUERIES);
    split(heads * blocks, shape.volume() / 4, |units| {
        let memory = Scratch::of::<T>(forward::room(shape))?;
        for unit in units {
            let (head, first) = (Head::of(task, out, unit / blocks), unit % blocks * QUERIES);
            // SAFETY: the memory is of the size asked for, and each unit has its own rows of the output.
            let attend =
                |with_care| unsafe { forward::attend::<T>(shape, &head, first, memory.start(), with_care) };
            if !attend(false) {
                attend(true);
            }
        }
        Ok(())
    })
}

/// For a matrix with a column for each of `count` queries: the distance between its rows, and the columns that are
/// computed, which make whole vectors.
fn padded<T: Real>(count: usize) -> [usize; 2] {
    [count.next_multiple_of(MAX_LANES), count.next_multiple_of(Panels::current::<T>().lanes)]
}

/// As [`grid::transfer`], for a matrix that may be empty: queries and keys need have no features.
#[inline]
unsafe fn transfer(to: Grid, from: Grid, size: [usize; 2]) {
    if !size.contains(&0) {
        // SAFETY: the conditions are the same.
        unsafe { grid::transfer(to, from, size) }
    }
}

/// The matrix `from` as `T`: itself, unless it is narrow or one `must_copy`, and otherwise a dense copy at `room`.
unsafe fn widened<T: Real>(from: Grid, size: [usize; 2], room: *mut T, must_copy: bool) -> Grid {
    if from.dtype == T::HELD && !must_copy {
        return from;
    }
    let copy = Grid::dense(room, size[1]);
    // SAFETY: the caller vouches for the matrix and the room.
    unsafe { transfer(copy, from, size) };
    copy
}

/// The first `len` values of a matrix of `T`, from the start of this row on.
#[inline(always)]
unsafe fn values<'a, T>(matrix: Grid, row: usize, len: usize) -> &'a mut [T] {
    // SAFETY: the caller vouches for the values, and that nothing else uses them meanwhile.
    unsafe { std::slice::from_raw_parts_mut(matrix.row_start(row), len) }
}

fn scale<T: Real>(values: &mut [T], factor: f64) {
    values.iter_mut().for_each(|value| *value = value.times(T::of(factor)));
}

/// Scores of +∞ share all of their query's weight, as in a softmax. They do so if they count as the greatest number.
fn cap<T: Real>(scores: &mut [T]) {
    let greatest = T::of(if T::HELD == DType::F64 { f64::MAX } else { f32::MAX.into() });
    scores.iter_mut().for_each(|score| *score = if *score > greatest { greatest } else { *score });
}

#[inline(always)]
fn is_finite<T: Real>(x: T) -> bool {
    !x.times(T::ZERO).is_nan()
}

/// Whether all are finite. It does not stop at the first that is not, so that the compiler can use vectors.
#[inline]
fn are_finite<T: Real>(values: &[T]) -> bool {
    values.iter().fold(true, |all, &x| all & is_finite(x))
}

/// Puts zero in the place of each NaN and infinity.
fn keep_finite<T: Real>(values: &mut [T]) {
    values.iter_mut().for_each(|x| *x = if is_finite(*x) { *x } else { T::ZERO });
}
