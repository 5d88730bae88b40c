//! The innermost loop of a matrix product: a few rows by a few vectors of sums, held in registers.

use crate::cpu::grid::Grid;
use crate::cpu::number::Number;
use crate::cpu::prefetch::{self, LINE, Lines};
use crate::cpu::simd::{Detected, Vector, vectorize};

/// Rows per tile.
pub(crate) const ROWS: usize = 6;
/// Terms summed between one round of fetching ahead and the next.
pub(super) const STEPS: usize = 32;

/// How a right operand is packed: in panels as wide as a tile, each a matrix of its own, one after another.
///
/// The widths belong to one instruction set, with which the panels must be both written and read.
#[derive(Clone, Copy)]
pub(crate) struct Panels {
    pub(super) isa: Detected,
    /// The lanes per vector.
    pub(crate) lanes: usize,
    /// The columns per panel.
    pub(crate) width: usize,
}

impl Panels {
    /// Those of the instruction set in use.
    #[inline]
    pub(crate) fn current<T: Number>() -> Self {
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
    #[inline]
    pub(crate) unsafe fn run<T: Number>(&self, ahead: &mut Lines) {
        // SAFETY: the conditions are the same.
        unsafe { self.run_with(T::ONE, ahead, 2) }
    }

    /// As [`run`](Self::run), with `scale a b` in place of `a b`. It fetches `pace` lines for every [`STEPS`] terms of a
    /// tile.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run).
    #[inline(never)]
    pub(crate) unsafe fn run_with<T: Number>(&self, scale: T, ahead: &mut Lines, pace: usize) {
        let isa = self.packed.map_or_else(Detected::current, |panels| panels.isa);
        // SAFETY: the caller vouches for the block.
        unsafe {
            vectorize!(in isa, T, |zero| {
                let mut strip = Strip { block: *self, scale, ahead: *ahead, pace };
                while strip.block.m > 0 {
                    match strip.block.m {
                        ..=2 => strip.run::<_, 2>(zero),
                        3 | 4 | 7 | 8 if zero.lanes() >= 4 => strip.run::<_, 4>(zero),
                        _ => strip.run::<_, ROWS>(zero),
                    }
                }
                *ahead = strip.ahead;
            })
        }
    }
}

/// The rows of a block that are still to run.
struct Strip<T> {
    block: Block,
    scale: T,
    ahead: Lines,
    pace: usize,
}

impl<T: Number> Strip<T> {
    /// Runs the first rows, and leaves the others.
    #[inline(always)]
    unsafe fn run<V: Vector<T>, const TALL: usize>(&mut self, zero: V) {
        let Block { out, a, m, n, .. } = self.block;
        let whole = n - n % (V::LANES * V::TILE);
        // SAFETY: as for `Block::run`.
        unsafe {
            // The last tile is no wider than its columns need. It goes first, so that it may spill into the next row.
            match (n - whole).div_ceil(V::LANES) {
                0 => {}
                4.. if const { V::TILE >= 4 } => self.tiles::<V, TALL, 4, true>(zero, whole, n),
                3.. if const { V::TILE >= 4 } => self.tiles::<V, TALL, 3, true>(zero, whole, n),
                2.. => self.tiles::<V, TALL, 2, true>(zero, whole, n),
                _ => self.tiles::<V, TALL, 1, true>(zero, whole, n),
            }
            if const { V::TILE >= 4 } {
                self.tiles::<V, TALL, 4, false>(zero, 0, whole);
            } else {
                self.tiles::<V, TALL, 2, false>(zero, 0, whole);
            }
        }
        self.block.out.start = out.row_start::<T>(TALL).cast();
        self.block.a.start = a.row_start::<T>(TALL).cast();
        self.block.m = m.saturating_sub(TALL);
    }

    /// Runs the tiles from `column` to `end`. If they are the `LAST`, they are one, whose last vector may be ragged.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "indexing by constants keeps the sums in registers")]
    unsafe fn tiles<V: Vector<T>, const TALL: usize, const WIDE: usize, const LAST: bool>(
        &mut self,
        zero: V,
        mut column: usize,
        end: usize,
    ) {
        let Block { out, a, b, packed, m, k, n, accumulate } = self.block;
        // Rows past the edge repeat the last one, and are not stored.
        let mut rows = [0; TALL];
        for r in 1..TALL {
            rows[r] = r.min(m - 1) * a.row;
        }
        let apart = if packed.is_some() { k } else { 1 };
        // The strip below comes next, and each tile of this one fetches two of its rows.
        let mut below = TALL * a.row;
        // SAFETY: rows stay below `m`, steps below `k`, and stores within `out`; `b` may be read to a whole vector.
        unsafe {
            while column < end {
                let (mut left, mut right) =
                    (a.row_start::<T>(0), b.row_start::<T>(0).wrapping_add(column * apart));
                let corner = out.row_start::<T>(0).add(column);
                let mut to = corner;
                for _ in 0..TALL {
                    prefetch::run(to, WIDE * V::LANES);
                    to = to.wrapping_add(out.row);
                }
                let (mut sums, mut steps) = ([[zero; WIDE]; TALL], k);
                macro_rules! step {
                    () => {{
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
                    }};
                }
                while steps > 0 {
                    self.ahead.advance(self.pace);
                    for next in [below, below + a.row] {
                        prefetch::far(left.wrapping_add(next));
                        prefetch::far(left.wrapping_add(next).wrapping_byte_add(LINE));
                    }
                    let round = steps.min(STEPS);
                    steps -= round;
                    for _ in 0..round {
                        step!();
                    }
                }
                let (mut to, scale) = (corner, zero.splat(self.scale));
                // Masked stores are slow on some processors. Where rows follow each other and are written over later, a
                // ragged vector can be stored whole.
                let may_spill = !accumulate && out.row == n;
                for r in 0..TALL {
                    for w in 0..WIDE {
                        let live = match LAST && w + 1 == WIDE {
                            true => (if may_spill { (m - r) * n } else { n }) - column - w * V::LANES,
                            false => V::LANES,
                        };
                        let old = if accumulate { zero.load(to.add(w * V::LANES), live) } else { zero };
                        sums[r][w].mul_add(scale, old).store(to.add(w * V::LANES), live);
                    }
                    if r + 1 == m {
                        break;
                    }
                    to = to.wrapping_add(out.row);
                }
                if LAST {
                    break;
                }
                column += WIDE * V::LANES;
                below = if below < 2 * ROWS * a.row { below + 2 * a.row } else { TALL * a.row };
            }
        }
    }
}
