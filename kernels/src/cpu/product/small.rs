//! Products with short sums and few columns, such as a batch of small matrices. Setting up each would take longer
//! than its arithmetic, so one loop runs through many.

use super::Operands;
use crate::Result;
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::number::Number;
use crate::cpu::parallel::split;
use crate::cpu::simd::{MAX_LANES, Vector, vectorize};
use crate::plan::Product;
use crate::pool::Scratch;

/// The most terms of a sum, and the most columns.
const SIDE: usize = 32;
/// About how many elements a unit of work reads and writes. Copies of them fit the first-level cache.
const UNIT: usize = 4096;
/// Rows summed together.
const ROWS: usize = 4;

/// Matrices at equal distances.
#[derive(Clone, Copy)]
struct Stack {
    first: Grid,
    step: usize,
}

impl Stack {
    /// A row-major copy of `count` matrices at `to`.
    unsafe fn packed<T: Number>(self, count: usize, size @ [rows, columns]: [usize; 2], to: *mut T) -> Self {
        let (Self { first, step }, len) = (self, rows * columns);
        for index in 0..if step == 0 { 1 } else { count } {
            let (to, from) = (Grid::dense(to.wrapping_add(index * len), columns), first.skip(index * step));
            // SAFETY: the caller vouches for the matrices and the memory.
            unsafe {
                if len >= 64 || from.dtype != T::HELD {
                    transfer(to, from, size);
                    continue;
                }
                for row in 0..rows {
                    for column in 0..columns {
                        *to.row_start::<T>(row).add(column) =
                            *from.row_start::<T>(row).add(column * from.column);
                    }
                }
            }
        }
        Self { first: Grid::dense(to, columns), step: if step == 0 { 0 } else { len } }
    }

    /// The same `count` matrices as `T`. If they are narrow, `to` must have room for them.
    #[inline]
    unsafe fn widened<T: Number>(self, count: usize, size @ [rows, columns]: [usize; 2], to: *mut T) -> Self {
        let Self { first, step } = self;
        if first.dtype == T::HELD {
            return self;
        }
        let span = (count - 1) * step + (rows - 1) * first.row + (columns - 1) * first.column + 1;
        // SAFETY: the caller vouches for the matrices, and so for what lies between their elements.
        unsafe {
            if span > count * rows * columns {
                return self.packed(count, size, to);
            }
            transfer(Grid::dense(to, span), Grid { row: span, column: 1, ..first }, [1, span]);
        }
        Self { first: Grid { start: to.cast(), dtype: T::HELD, ..first }, step }
    }
}

/// Whether this is the quickest way to run the plan.
#[inline]
pub(super) fn suits(plan @ &Product { m, k, n, .. }: &Product) -> bool {
    k <= SIDE
        && n <= SIDE
        && match m.min(n) {
            1 => m.saturating_mul(k * n) <= 64 && plan.count() > 1,
            _ => n < 16 || m.saturating_mul(k * n) <= 1024,
        }
}

/// # Safety
///
/// The operands must be valid and widen to `T`, and the output must be unshared.
pub(super) unsafe fn multiply<T: Number>(operands: &Operands<'_>) -> Result<()> {
    let plan @ Product { m, k, n, .. } = *operands.plan;
    let run = plan.batch.last().copied().unwrap_or(1);
    let [a_step, b_step] = plan.batch_strides.map(|strides| strides.last().copied().unwrap_or(0));
    // A unit is some rows of one product, or some whole products that are neighbours along the last batch axis.
    let height = m.min(UNIT / (k + n));
    let most = (UNIT / (m.saturating_mul(k + n).saturating_add(k * n))).clamp(1, run);
    let (strips, stacks) = (m.div_ceil(height), run.div_ceil(most));
    let is_narrow = operands.out.dtype != T::HELD;
    // A right operand that many rows share is worth a copy that can be read in whole vectors.
    let packs = (operands.b.column != 1 && n > 1) || (b_step == 0 && most * height >= 64);
    let work = (plan.count() * m).saturating_mul((k + 4) * n.div_ceil(8) * 2);
    split(plan.count() / run * stacks * strips, work, |units| {
        let room = most * (height * (k + n) + 2 * k * n) + MAX_LANES;
        let memory = (operands.a.dtype != T::HELD || packs).then(|| Scratch::of::<T>(room)).transpose()?;
        let sums = memory.as_ref().map_or(std::ptr::null_mut(), Scratch::start::<T>);
        let a_copy = sums.wrapping_add(most * height * n);
        let b_copy = a_copy.wrapping_add(most * height * k);
        for unit in units {
            let (stack, row) = (unit / strips, unit % strips * height);
            let first = stack % stacks * most;
            let (count, m) = (most.min(run - first), height.min(m - row));
            let [out, a, b] = operands.at(stack / stacks * run + first);
            // SAFETY: the unit lies inside the operands and fits the memory, and no other writes its results.
            unsafe {
                let a = Stack { first: a.at(row, 0), step: a_step }.widened(count, [m, k], a_copy);
                let mut b = Stack { first: b, step: b_step }.widened(count, [k, n], b_copy);
                if packs {
                    b = b.packed(count, [k, n], b_copy.add(most * k * n));
                }
                let mut readable = (count - 1) * b.step + (k - 1) * b.first.row + n;
                if packs {
                    b.first.row_start::<T>(0).add(readable).write_bytes(0, MAX_LANES);
                    readable += MAX_LANES;
                }
                let to = if is_narrow { sums } else { out.row_start(row) };
                vectorize!(T, |zero| products(zero, to, a, b, readable, count, [m, k, n]));
                if is_narrow {
                    transfer(out.at(row, 0), Grid::dense(sums, n), [count * m, n]);
                }
            }
        }
        Ok(())
    })
}

/// Writes `count` products, one after another. The rows of `b` are slices, and this many elements are `readable` from
/// its first on.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "indexing by constants keeps the sums in registers")]
unsafe fn products<T: Number, V: Vector<T>>(
    zero: V,
    out: *mut T,
    a: Stack,
    b: Stack,
    readable: usize,
    count: usize,
    [m, k, n]: [usize; 3],
) {
    let len = count * m * n;
    for index in 0..count {
        let (left, right) = (a.first.row_start::<T>(0), b.first.row_start::<T>(0));
        let (left, right) = (left.wrapping_add(index * a.step), right.wrapping_add(index * b.step));
        let readable = readable - index * b.step;
        for row in (0..m).step_by(ROWS) {
            // Rows past the edge repeat the last one, and are not stored.
            let mut rows = [0; ROWS];
            for r in 0..ROWS {
                rows[r] = (row + r).min(m - 1) * a.first.row;
            }
            // Parts of vectors are slow on some processors. So a ragged vector is loaded and stored whole. It goes
            // first, and what spills from it is written over.
            for column in (0..n.div_ceil(V::LANES)).rev().map(|vector| vector * V::LANES) {
                let mut sums = [zero; ROWS];
                // SAFETY: the caller vouches for the matrices; loads stay below `readable`, and stores below `len`.
                unsafe {
                    for step in 0..k {
                        let at = step * b.first.row + column;
                        let terms = zero.load(right.add(at), readable - at);
                        for r in 0..ROWS {
                            let factor = zero.splat(*left.add(rows[r] + step * a.first.column));
                            sums[r] = factor.mul_add(terms, sums[r]);
                        }
                    }
                    for r in 0..ROWS {
                        if row + r < m {
                            let at = (index * m + row + r) * n + column;
                            sums[r].store(out.add(at), len - at);
                        }
                    }
                }
            }
        }
    }
}
