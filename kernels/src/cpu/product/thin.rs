//! Products of a matrix and one or a few rows or columns. They use each element of the matrix so seldom that a copy
//! would take as long as the arithmetic, so the matrix is read where it lies, and widened in registers.

use super::slabs::{SLABS, by_slabs};
use super::source::is_source;
use super::{Operands, dots, weighted};
use crate::Result;
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::number::Number;
use crate::cpu::parallel::{WORTH_SHARING, split, threads_for};
use crate::plan::Product;
use crate::pool::Scratch;

/// The most results per unit of work, so that they stay in the second-level cache.
const WIDEST: usize = 32 << 10;
/// The fewest elements in a slab of the matrix's rows.
const SLAB: usize = 1 << 17;

/// `out = rows · matrix`, of `m` by `k` and `k` by `n`.
#[derive(Clone, Copy)]
pub(crate) struct Thin {
    pub(super) out: Grid,
    pub(super) rows: Grid,
    /// [`lies_in_slices`] must hold of it, and [`is_source`] of its type.
    pub(super) matrix: Grid,
    /// Above 1 only for floating-point types.
    pub(super) m: usize,
    pub(super) k: usize,
    pub(super) n: usize,
    /// The columns of the product that this is a part of. Unlike `n`, they may decide the order of the sums.
    pub(super) all_columns: usize,
}

/// Whether either the rows or the columns of a `k` by `n` matrix are slices.
#[inline]
pub(crate) fn lies_in_slices(matrix: Grid, k: usize, n: usize) -> bool {
    matrix.column == 1 || n == 1 || matrix.row == 1 || k == 1
}

impl Thin {
    #[inline]
    pub(crate) fn new(out: Grid, rows: Grid, matrix: Grid, [m, k, n]: [usize; 3]) -> Self {
        Self { out, rows, matrix, m, k, n, all_columns: n }
    }

    /// One product of the batch, with its shorter side as the rows.
    #[inline]
    fn of(&Product { m, k, n, .. }: &Product, [out, a, b]: [Grid; 3]) -> Self {
        match m <= n {
            true => Self::new(out, a, b, [m, k, n]),
            false => Self::new(out.transposed(), b.transposed(), a.transposed(), [n, k, m]),
        }
    }

    /// Whether the matrix is read down its columns, rather than along its rows.
    #[inline]
    fn by_dots(&self) -> bool {
        self.matrix.row == 1 && self.k > 1 || self.matrix.column != 1 && self.n > 1
    }

    /// Whether this is quicker than to pack the matrix. If it is the left operand, that would not be packed.
    #[inline]
    fn is_worthwhile(&self, is_left: bool) -> bool {
        let Self { matrix, m, k, n, .. } = *self;
        m == 1
            || matrix.dtype.is_float()
                && match (self.by_dots(), is_left) {
                    (true, false) => m <= (k / 6).min(64),
                    (true, true) => m <= (k / 16).min(7),
                    (false, _) => m <= 12 && n >= 64 && k * n >= 1 << 14,
                }
    }

    /// # Safety
    ///
    /// The matrices must be valid at these sizes, and nothing else may be using `out`. The rows of `out` and `rows`
    /// must be slices of `T`.
    #[inline]
    pub(crate) unsafe fn in_place<T: Number>(&self) {
        // SAFETY: the caller vouches for the product, and each loop is given the direction in which slices lie.
        unsafe { if self.by_dots() { dots::multiply(self) } else { weighted::multiply::<T>(self) } }
    }

    /// As [`in_place`](Self::in_place), where `out` and `rows` may have any strides and be narrow.
    #[inline(always)]
    pub(super) unsafe fn run<T: Number>(&self) -> Result<()> {
        // SAFETY: the caller vouches for the product.
        unsafe {
            if !(self.out.has_slices::<T>(self.n) && self.rows.has_slices::<T>(self.k)) {
                return self.through_copies::<T>();
            }
            self.in_place::<T>();
        }
        Ok(())
    }

    #[inline(never)]
    unsafe fn through_copies<T: Number>(&self) -> Result<()> {
        let Self { out, rows, m, k, n, .. } = *self;
        let (copies_out, copies_rows) = (!out.has_slices::<T>(n), !rows.has_slices::<T>(k));
        // SAFETY: the caller vouches for the product, and the memory holds the copies.
        unsafe {
            let out_len = if copies_out { (m * n).next_multiple_of(16) } else { 0 };
            let memory = Scratch::of::<T>(out_len + if copies_rows { m * k } else { 0 })?;
            let mut staged = *self;
            if copies_out {
                staged.out = Grid::dense(memory.start::<T>(), n);
            }
            if copies_rows {
                staged.rows = Grid::dense(memory.start::<T>().add(out_len), k);
                transfer(staged.rows, rows, [m, k]);
            }
            staged.in_place::<T>();
            if copies_out {
                transfer(out, staged.out, [m, n]);
            }
        }
        Ok(())
    }

    /// The product with some of the matrix's columns.
    #[inline]
    pub(super) fn columns(self, first: usize, most: usize) -> Self {
        Self {
            out: self.out.at(0, first),
            matrix: self.matrix.at(0, first),
            n: most.min(self.n - first),
            ..self
        }
    }

    /// The width of the parts that give each of this many threads a share of the columns.
    fn width(&self, threads: usize) -> usize {
        let parts = (self.m * self.n).div_ceil(WIDEST).next_multiple_of(threads);
        self.n.div_ceil(parts).next_multiple_of(16)
    }
}

/// Multiplies if one operand has few rows or columns, and the other can be read in place.
///
/// # Safety
///
/// The operands must be valid and widen to `T`, and the output must be unshared.
#[inline]
pub(super) unsafe fn multiply<T: Number>(operands: &Operands<'_>) -> Option<Result<()>> {
    let plan = operands.plan;
    let first @ Thin { matrix, m, k, n, .. } = Thin::of(plan, [operands.out, operands.a, operands.b]);
    if !(is_source(matrix.dtype) && lies_in_slices(matrix, k, n) && first.is_worthwhile(plan.m > plan.n)) {
        return None;
    }
    let count = plan.count();
    let work = (count * n).saturating_mul(k).saturating_mul(2 + m / 4);
    if count == 1 && work < WORTH_SHARING {
        // SAFETY: the caller vouches for the operands. This spares the smallest products the planning below.
        return Some(unsafe { first.run::<T>() });
    }
    // Threads that each take part of every row would read memory in short runs, and a few columns cannot be shared
    // out at all.
    let slabs = (k.saturating_mul(n) / SLAB).min((k / (32 * m)).max(2)).min(k / (8 * m)).min(SLABS) & !1;
    if count == 1 && slabs > 1 && n <= if first.by_dots() { 63 } else { WIDEST / 2 } {
        let width = first.width(threads_for(work).div_ceil(slabs));
        // SAFETY: the caller vouches for the operands, and each part has its own columns of its slab's product.
        return Some(unsafe {
            by_slabs::<T>(first.out, [m, k, n], [slabs, n.div_ceil(width)], work, &|out, terms, part| {
                let (rows, matrix) = (first.rows.at(0, terms.start), matrix.at(terms.start, 0));
                Thin::new(out, rows, matrix, [m, terms.len(), n]).columns(part * width, width).run::<T>()
            })
        });
    }
    let width = first.width(threads_for(work).div_ceil(count));
    let parts = n.div_ceil(width);
    Some(split(count * parts, work, |units| {
        units.into_iter().try_for_each(|unit| {
            let (index, column) = if parts == 1 { (unit, 0) } else { (unit / parts, unit % parts * width) };
            // SAFETY: the columns lie inside the matrix and the output, and no other unit writes them.
            unsafe { Thin::of(plan, operands.at(index)).columns(column, width).run::<T>() }
        })
    }))
}
