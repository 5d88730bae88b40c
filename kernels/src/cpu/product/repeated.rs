//! A right operand that one product after another reads, and that is therefore prepared only once.

use super::blocked::pack;
use super::thin::Thin;
use super::tile::{Block, Panels};
use crate::Result;
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::number::Number;
use crate::cpu::parallel::split;
use crate::cpu::prefetch::Lines;
use crate::pool::Scratch;

/// The columns of a part. Every instruction set's panels divide it.
pub(crate) const PART: usize = 64;
/// The most terms of a block, so that a part of it stays in the second-level cache.
const DEPTH: usize = 512;

/// How a matrix is read. Unlike the threads, this decides the order of the sums.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Preparation {
    /// Where it lies, which suits few products.
    None,
    /// With columns that are slices, which suits many products of few rows.
    Columns,
    /// In panels. A row's result then does not depend on how many rows are beside it.
    Panels,
}

/// A matrix of `k` by `n`, which is multiplied a [`PART`] of its columns at a time.
pub(crate) struct Repeated {
    matrix: Grid,
    packed: Option<Panels>,
    k: usize,
    n: usize,
}

impl Repeated {
    /// Also gives the memory of the copy, if it makes one.
    ///
    /// # Safety
    ///
    /// The matrix must be valid and hold `T`, with rows or columns that are slices. It and the memory must outlive the
    /// result.
    pub(crate) unsafe fn new<T: Number>(
        matrix: Grid,
        [k, n]: [usize; 2],
        preparation: Preparation,
    ) -> Result<(Self, Option<Scratch>)> {
        if preparation == Preparation::None || (preparation == Preparation::Columns && matrix.row == 1) {
            return Ok((Self { matrix, packed: None, k, n }, None));
        }
        let memory = Scratch::of::<T>(k * n.next_multiple_of(PART))?;
        let packed = (preparation == Preparation::Panels).then(Panels::current::<T>);
        let start = memory.start::<T>();
        let copy =
            packed.map_or(Grid::dense(start, k).transposed(), |panels| Grid::dense(start, panels.width));
        let prepared = Self { matrix: copy, packed, k, n };
        split(n.div_ceil(PART), 2 * k * n, |parts| {
            for column in parts.map(|part| part * PART) {
                // SAFETY: the part lies inside the matrix and the memory, and no other thread writes it.
                unsafe { prepared.fill::<T>(matrix, column) };
            }
            Ok(())
        })?;
        Ok((prepared, Some(memory)))
    }

    /// Copies the part that starts at `column`.
    unsafe fn fill<T: Number>(&self, from: Grid, column: usize) {
        // SAFETY: as for `new`.
        unsafe {
            let Some(panels) = self.packed else {
                return transfer(self.matrix.at(0, column), from.at(0, column), [self.k, self.width(column)]);
            };
            for step in (0..self.k).step_by(DEPTH) {
                let block = self.block(from, from, 0, [step, column]);
                pack::<T>(&Block { b: from.at(step, column), ..block }, block.b.row_start(0), panels);
            }
        }
    }

    #[inline]
    fn width(&self, column: usize) -> usize {
        PART.min(self.n - column)
    }

    /// The product with the packed block that has this corner. A part's blocks follow each other in memory.
    #[inline]
    fn block(&self, out: Grid, rows: Grid, m: usize, [step, column]: [usize; 2]) -> Block {
        Block {
            out,
            a: rows.at(0, step),
            b: self.matrix.skip(column * self.k + step * PART),
            packed: self.packed,
            m,
            k: DEPTH.min(self.k - step),
            n: self.width(column),
            accumulate: step > 0,
        }
    }

    /// Writes the product of `m` rows and the part that starts at `column`.
    ///
    /// # Safety
    ///
    /// `rows` and `out` must be valid, with rows that are slices of `T`, and nothing else may be using `out`.
    #[inline]
    pub(crate) unsafe fn multiply<T: Number>(&self, out: Grid, rows: Grid, m: usize, column: usize) {
        // SAFETY: the caller vouches for its matrices, and the caller of `new` for this one.
        unsafe {
            if self.packed.is_some() {
                for step in (0..self.k).step_by(DEPTH) {
                    self.block(out, rows, m, [step, column]).run::<T>(&mut { Lines::NONE });
                }
            } else if m > 0 {
                Thin::new(out, rows, self.matrix.at(0, column), [m, self.k, self.width(column)])
                    .in_place::<T>();
            }
        }
    }
}
