//! Triangular systems.

use super::half;
use crate::Result;
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::number::Real;
use crate::cpu::parallel::split;
use crate::cpu::prefetch::Lines;
use crate::cpu::product::subtract_product;
use crate::cpu::product::tile::{Block, Panels, ROWS};
use crate::cpu::simd::{MAX_LANES, vectorize};
use crate::pool::Scratch;

/// The most rows that each strip of right-hand sides goes through by itself.
const TALLEST: usize = 256;
/// About how many bytes a strip has, so that it stays in the first-level cache.
const STRIP_BYTES: usize = 8 << 10;

/// One triangle of an `n` by `n` matrix, with any strides. The other is not read.
#[derive(Clone, Copy)]
pub(super) struct Triangle {
    pub(super) matrix: Grid,
    pub(super) n: usize,
    pub(super) is_lower: bool,
    /// Whether the diagonal counts as ones.
    pub(super) is_unit: bool,
}

impl Triangle {
    pub(super) fn transposed(self) -> Self {
        Self { matrix: self.matrix.transposed(), is_lower: !self.is_lower, ..self }
    }

    /// Turns the right-hand sides `x`, of `n` rows by `columns`, into the solutions.
    ///
    /// # Safety
    ///
    /// Both must be valid and hold `T`. Either the rows or the columns of `x` must be slices, and nothing else may be
    /// using it.
    pub(super) unsafe fn solve<T: Real>(self, x: Grid, columns: usize, shares: bool) -> Result<()> {
        let Self { matrix, n, is_lower, .. } = self;
        if n > TALLEST && columns > MAX_LANES {
            let parts = [(0, half(n)), (half(n), n - half(n))];
            let [(first, solved), (second, rest)] = if is_lower { parts } else { [parts[1], parts[0]] };
            let (known, unknown) = (x.at(first, 0), x.at(second, 0));
            // SAFETY: the parts lie inside the matrices, and apart.
            unsafe {
                Self { matrix: matrix.at(first, first), n: solved, ..self }
                    .solve::<T>(known, columns, shares)?;
                subtract_product::<T>(
                    unknown,
                    matrix.at(second, first),
                    known,
                    [rest, solved, columns],
                    shares,
                )?;
                return Self { matrix: matrix.at(second, second), n: rest, ..self }
                    .solve::<T>(unknown, columns, shares);
            }
        }
        let Panels { lanes, width, .. } = Panels::current::<T>();
        let width = (STRIP_BYTES / size_of::<T>() / n).max(width).min(columns).next_multiple_of(MAX_LANES);
        let work = if shares { (n * (n + 32) / 16).saturating_mul(columns) } else { 0 };
        split(columns.div_ceil(width), work, |strips| {
            let memory = Scratch::of::<T>(n * width)?;
            let strip = Grid::dense(memory.start::<T>(), width);
            for first in strips.map(|strip| strip * width) {
                let size = [n, width.min(columns - first)];
                // SAFETY: the strip lies inside `x` and fits the memory, and no other unit uses it.
                unsafe {
                    if size[1] < width {
                        memory.start::<T>().write_bytes(0, n * width);
                    }
                    transfer(strip, x.at(0, first), size);
                    self.substitute::<T>(strip, size[1].next_multiple_of(lanes));
                    transfer(x.at(0, first), strip, size);
                }
            }
            Ok(())
        })
    }

    /// Solves for a few rows at a time, after one product has taken out all that are known. Rows are whole vectors.
    unsafe fn substitute<T: Real>(self, x: Grid, columns: usize) {
        let Self { matrix, n, is_lower, is_unit } = self;
        for known in (0..n).step_by(ROWS) {
            let m = ROWS.min(n - known);
            let (first, from) = if is_lower { (known, 0) } else { (n - known - m, n - known) };
            let row = move |step: usize| first + if is_lower { step } else { m - 1 - step };
            // SAFETY: as for `solve`.
            unsafe {
                if known > 0 {
                    let (out, a, b) = (x.at(first, 0), matrix.at(first, from), x.at(from, 0));
                    Block { out, a, b, packed: None, m, k: known, n: columns, accumulate: true }.run_with(
                        T::of(-1.0),
                        &mut { Lines::NONE },
                        0,
                    );
                }
                let entry =
                    move |i: usize, j: usize| *matrix.row_start::<T>(row(i)).add(row(j) * matrix.column);
                vectorize!(T, |zero| for column in (0..columns).step_by(zero.lanes()) {
                    let mut solved = [zero; ROWS];
                    for i in 0..ROWS {
                        if i < m {
                            let at = x.row_start::<T>(row(i)).add(column);
                            let mut rest = zero.load(at, zero.lanes());
                            for (j, &solved) in solved[..i].iter().enumerate() {
                                rest = rest - zero.splat(entry(i, j)) * solved;
                            }
                            solved[i] = if is_unit { rest } else { rest / zero.splat(entry(i, i)) };
                            solved[i].store(at, zero.lanes());
                        }
                    }
                })
            }
        }
    }
}
