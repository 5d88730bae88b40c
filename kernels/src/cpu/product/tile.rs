//! The innermost loop of a matrix product: a few rows by a few vectors of sums, held in registers.

use crate::cpu::grid::Grid;
use crate::cpu::number::Number;
use crate::cpu::prefetch::{self, LINE, Lines};
use crate::cpu::simd::{Detected, Vector, vectorize};

/// Rows per tile.
pub(crate) const ROWS: usize = 6;
/// Terms summed between one round of fetching ahead and the next.
const STEPS: usize = 32;

/// How a right operand is packed: in panels as wide as a tile, each a matrix of its own, one after another.
///
/// The widths belong to one instruction set, with which the panels must be both written and read.
#[derive(Clone, Copy)]
pub(crate) struct Panels {
    pub(super) isa: Detected,
    /// The lanes per vector.
    pub(super) lanes: usize,
    /// The columns per panel.
    pub(super) width: usize,
}

impl Panels {
    /// Those of the instruction set in use.
    #[inline]
    pub(super) fn current<T: Number>() -> Self {
        #[inline(always)]
        fn of<T: Number, V: Vector<T>>(_: V, isa: Detected) -> Panels {
            Panels { isa, lanes: V::LANES, width: V::LANES * V::TILE }
        }
        let isa = Detected::current();
        // SAFETY: no memory is touched.
        unsafe { vectorize!(in isa, T, |zero| of::<T, _>(zero, isa)) }
    }
}

/// `out = a b`, or `out += a b`, on matrices of `T`.
#[derive(Clone, Copy)]
pub(crate) struct Block {
    /// Has rows of adjacent elements.
    pub(crate) out: Grid,
    /// May have any strides: it is read an element at a time.
    pub(crate) a: Grid,
    /// Has rows of adjacent elements, which can be read up to a multiple of any vector's lanes, or of its panels'.
    pub(crate) b: Grid,
    /// The panels that `b` is cut into, if it is.
    pub(crate) packed: Option<Panels>,
    pub(crate) m: usize,
    pub(crate) k: usize,
    pub(crate) n: usize,
    pub(crate) accumulate: bool,
}

impl Block {
    /// Runs tile after tile, along each strip of rows. Each element is one sum in the order of `k`. Meanwhile it
    /// fetches some of `ahead`.
    ///
    /// # Safety
    ///
    /// The matrices must be as the fields describe, and nothing else may be using `out`.
    #[inline(never)]
    pub(crate) unsafe fn run<T: Number>(&self, ahead: &mut Lines) {
        let isa = self.packed.map_or_else(Detected::current, |panels| panels.isa);
        // SAFETY: the caller vouches for the block.
        unsafe { vectorize!(in isa, T, |zero| self.strips::<T, _>(zero, ahead)) }
    }

    #[inline(always)]
    unsafe fn strips<T: Number, V: Vector<T>>(&self, zero: V, ahead: &mut Lines) {
        let mut row = 0;
        while row < self.m {
            // SAFETY: as for `run`.
            row += unsafe {
                match self.m - row {
                    ..=2 => self.strip::<T, V, 2>(zero, ahead, row),
                    3 | 4 | 8 if const { V::LANES >= 8 } => self.strip::<T, V, 4>(zero, ahead, row),
                    _ => self.strip::<T, V, ROWS>(zero, ahead, row),
                }
            };
        }
    }

    #[inline(always)]
    unsafe fn strip<T: Number, V: Vector<T>, const TALL: usize>(
        &self,
        zero: V,
        ahead: &mut Lines,
        row: usize,
    ) -> usize {
        let mut column = 0;
        while column < self.n {
            // A narrower tile can only be the last, and is no wider than the columns that are left need.
            // SAFETY: as for `run`.
            column += unsafe {
                match (self.n - column).div_ceil(V::LANES) {
                    4.. if const { V::TILE >= 4 } => self.tile::<T, V, TALL, 4>(zero, ahead, row, column),
                    3.. if const { V::TILE >= 3 } => self.tile::<T, V, TALL, 3>(zero, ahead, row, column),
                    2.. => self.tile::<T, V, TALL, 2>(zero, ahead, row, column),
                    _ => self.tile::<T, V, TALL, 1>(zero, ahead, row, column),
                }
            };
        }
        TALL
    }

    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "indexing by constants keeps the sums in registers")]
    unsafe fn tile<T: Number, V: Vector<T>, const TALL: usize, const WIDE: usize>(
        &self,
        zero: V,
        ahead: &mut Lines,
        row: usize,
        column: usize,
    ) -> usize {
        let Self { out, a, b, packed, m, k, n, accumulate } = *self;
        let mut sums = [[zero; WIDE]; TALL];
        // Rows past the edge repeat the last one, and are not stored.
        let mut rows = [0; TALL];
        for r in 1..TALL {
            rows[r] = r.min(m - 1 - row) * a.row;
        }
        let mut left = a.row_start::<T>(row).cast_const();
        let mut right = b.row_start::<T>(0).wrapping_add(if packed.is_some() { column * k } else { column });
        // The strip below comes next, and each tile of this one fetches two of its rows.
        let below = (TALL + column / (V::LANES * V::TILE) * 2 % ROWS) * a.row;
        // SAFETY: rows stay below `m`, steps below `k`, and stores below `n`; `b` may be read to a whole vector.
        unsafe {
            for r in 0..TALL {
                prefetch::run(out.row_start::<T>(row + r).wrapping_add(column), WIDE * V::LANES);
            }
            let mut steps = k;
            while steps > 0 {
                ahead.advance((2 * WIDE * V::LANES * size_of::<T>()).div_ceil(LINE));
                for next in [below, below + a.row] {
                    prefetch::far(left.wrapping_add(next));
                    prefetch::far(left.wrapping_add(next + STEPS / 2 * a.column));
                }
                for _ in 0..steps.min(STEPS) {
                    let mut rights = [zero; WIDE];
                    for w in 0..WIDE {
                        rights[w] = zero.load(right.add(w * V::LANES), V::LANES);
                    }
                    for r in 0..TALL {
                        let factor = zero.splat(*left.add(rows[r]));
                        for w in 0..WIDE {
                            sums[r][w] = factor.mul_add(rights[w], sums[r][w]);
                        }
                    }
                    (left, right) = (left.wrapping_add(a.column), right.wrapping_add(b.row));
                }
                steps = steps.saturating_sub(STEPS);
            }
            for r in 0..TALL {
                if row + r < m {
                    for w in 0..WIDE {
                        let at = column + w * V::LANES;
                        let (to, live) = (
                            out.row_start::<T>(row + r).add(at),
                            if w + 1 < WIDE { V::LANES } else { n - at },
                        );
                        let old = if accumulate { zero.load(to, live) } else { zero };
                        (sums[r][w] + old).store(to, live);
                    }
                }
            }
        }
        WIDE * V::LANES
    }
}
