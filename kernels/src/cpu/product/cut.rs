//! How a large product is cut into blocks, and those into units of work. Only the depth changes the sums, and it does
//! not depend on the number of threads.

use super::Operands;
use super::tile::{Block, ROWS};
use crate::cpu::number::Number;
use crate::plan::Product;

/// The most terms of a sum per block.
const DEPTH: usize = 384;
/// The most bytes of the right operand per block.
const BLOCK_BYTES: usize = 192 << 10;
/// The rows of a unit that keeps a copy or sums for each. With fewer, it would spend too long on packing.
const UNIT_ROWS: std::ops::RangeInclusive<usize> = 144..=288;
/// The most columns of a narrow result whose sums are held at once.
const HELD_COLUMNS: usize = 512;

#[derive(Clone, Copy)]
pub(super) struct Cut {
    /// The most terms, columns and rows of a block.
    pub(super) depth: usize,
    pub(super) width: usize,
    pub(super) height: usize,
    /// The parts of the columns that a unit has: one, or all.
    pub(super) span: usize,
    /// The parts of the columns, and of the rows.
    across: usize,
    down: usize,
    panel: usize,
}

/// The size of the equal parts, each a multiple of `unit`, that cut `len` into about `parts`.
fn part(len: usize, parts: usize, unit: usize) -> usize {
    len.div_ceil(parts).next_multiple_of(unit)
}

impl Cut {
    /// For panels of this width, and this many threads to each product.
    pub(super) fn new<T: Number>(operands: &Operands<'_>, panel: usize, threads: usize) -> Self {
        let (Product { m, k, n, .. }, is_narrow) = (*operands.plan, operands.out.dtype != T::HELD);
        let depth = part(k, k.div_ceil(DEPTH), 1);
        let widest = (BLOCK_BYTES / size_of::<T>() / depth).next_multiple_of(panel);
        let across = n.div_ceil(if is_narrow { widest.min(HELD_COLUMNS) } else { widest });
        // Threads that write parts of the same rows slow each other, and each has to read or transpose the left operand. But each
        // part of the rows has to pack the right operand for itself, so few rows are not shared out.
        let least = if operands.a.column > 1 { UNIT_ROWS.start() / 2 } else { *UNIT_ROWS.start() };
        let by_rows = !is_narrow && m >= threads * least;
        let across =
            if by_rows || (n < m && across == 1) { across } else { across.next_multiple_of(threads) };
        let across = across.min(n.div_ceil(panel));
        // Sums of several blocks are rounded only once, so they wait in working memory if the result is narrow.
        let down = if by_rows || (is_narrow && k > depth) { m.div_ceil(*UNIT_ROWS.end()) } else { 1 };
        let down =
            if by_rows || !across.is_multiple_of(threads) { down.next_multiple_of(threads) } else { down };
        let (width, height) = (n.div_ceil(panel).div_ceil(across) * panel, part(m, down, ROWS));
        Self {
            depth,
            width,
            height,
            span: if by_rows { across } else { 1 },
            across,
            down: m.div_ceil(height),
            panel,
        }
    }

    /// The units of each product.
    pub(super) fn units(&self) -> usize {
        self.across / self.span * self.down
    }

    /// The blocks of a unit, each with its corner in the right operand. Those with the same terms follow each other.
    pub(super) fn blocks(
        self,
        operands: &Operands<'_>,
        unit: usize,
        accumulate: bool,
    ) -> impl Iterator<Item = ([usize; 2], Block)> {
        let (Self { depth, height, span, across, down, panel, .. }, Product { m, k, n, .. }) =
            (self, *operands.plan);
        let [out, a, b] = operands.at(unit / self.units());
        let (row, first) = (unit * span / across % down * height, unit * span % across);
        let edge = move |part: usize| n.min(part * n.div_ceil(panel) / across * panel);
        (0..k.div_ceil(depth) * span).map(move |at| {
            let (step, part) = (at / span * depth, first + at % span);
            let column = edge(part);
            let block = Block {
                out: out.at(row, column),
                a: a.at(row, step),
                b: b.at(step, column),
                packed: None,
                m: height.min(m - row),
                k: depth.min(k - step),
                n: edge(part + 1) - column,
                accumulate: accumulate || step > 0,
            };
            ([step, column], block)
        })
    }
}
