//! Running sums and products. A line is carried in `f64` or `i64`, in order, so one line alone waits for each step;
//! the loops gain by taking several side by side.

mod gradient;
mod loops;
#[cfg(target_arch = "x86_64")]
mod squares;

use std::slice::from_raw_parts_mut;

use super::copy::copy;
use super::grid::{Grid, transfer};
use super::lines::Lines;
use super::number::{Number, widened};
use super::parallel::{split, threads_for};
use crate::pool::Scratch;
use crate::{Array, DType, Result};
pub(crate) use gradient::cumprod_gradient;

/// The work for one element.
const COST: usize = 4;
/// Elements per tile.
const TILE: usize = 4096;
/// The length of a piece of a long line. It is no power of two, so that pieces fall into different cache sets.
const PIECE: usize = 2048 + 64;

pub(crate) fn cumsum(out: &mut Array, x: &Array, axis: usize, reverse: bool) -> Result<()> {
    run::<false>(out, x, axis, reverse)
}

pub(crate) fn cumprod(out: &mut Array, x: &Array, axis: usize) -> Result<()> {
    run::<true>(out, x, axis, false)
}

fn run<const PRODUCT: bool>(out: &mut Array, x: &Array, axis: usize, reverse: bool) -> Result<()> {
    let mut lines = Lines::new(out, &[x], axis);
    if lines.are_scattered() {
        // A copy finds the best way through both layouts. The loops read each element before they write it.
        copy(out, x)?;
        lines = Lines::new(out, &[out], axis);
    }
    match widened(x.dtype()) {
        #[cfg(target_arch = "x86_64")]
        DType::F32 => {
            Scan { along: squares::by_squares::<PRODUCT>, ..Scan::new::<f32, PRODUCT>(reverse) }.run(&lines)
        }
        #[cfg(not(target_arch = "x86_64"))]
        DType::F32 => Scan::<f64>::new::<f32, PRODUCT>(reverse).run(&lines),
        DType::F64 => Scan::<f64>::new::<f64, PRODUCT>(reverse).run(&lines),
        _ => Scan::<i64>::new::<i64, PRODUCT>(reverse).run(&lines),
    }
}

/// Scans the rows of a tile, of which there is one for each value that is carried in and out.
type Loop<A> = unsafe fn(to: Grid, from: Grid, columns: usize, reverse: bool, carried: &mut [A]);

/// A scan that carries values of type `A`.
struct Scan<A> {
    /// The type that the loops read and write.
    held: DType,
    start: A,
    reverse: bool,
    along: Loop<A>,
    across: Loop<A>,
    /// Sums a slice in any order, if that is precise enough to find where the pieces of a long line start.
    total: Option<unsafe fn(*const u8, usize) -> A>,
}

impl<A: Number> Scan<A> {
    fn new<T: Number, const PRODUCT: bool>(reverse: bool) -> Self {
        Self {
            held: T::HELD,
            start: if PRODUCT { A::ONE } else { A::ZERO },
            reverse,
            along: loops::along::<T, A, PRODUCT>,
            across: loops::across::<T, A, PRODUCT>,
            total: (!PRODUCT && T::HELD != DType::F64).then_some(loops::total::<T, A>),
        }
    }

    fn run(&self, lines: &Lines) -> Result<()> {
        let ([to, from, _], len, count) = (lines.grids, lines.lens[0], lines.count());
        if let Some(total) = self.total.filter(|_| count < 8 && len >= 8 * PIECE && to.column == 1) {
            return (0..count).try_for_each(|line| {
                let ([to, from, _], _) = lines.batch(1, line);
                self.in_pieces(to, from, len, total)
            });
        }
        let work = (count * len).saturating_mul(COST);
        let share = count.div_ceil(threads_for(work));
        let rows = match to.row == 1 && to.column > 1 {
            true if from.row == 1 => share.next_multiple_of(16).min(1024),
            true => 64,
            false => (TILE / len).next_multiple_of(4).max(if from.column > 1 { 32 } else { 4 }).min(share),
        };
        let rows = rows.min(lines.height);
        split(lines.batches(rows), work, |batches| {
            let room = Scratch::of::<A>(rows)?;
            for ([to, from, _], count) in batches.map(|index| lines.batch(rows, index)) {
                // SAFETY: the batch lies inside both arrays, no other has its lines, and the buffer holds that many.
                unsafe {
                    let carried = from_raw_parts_mut(room.start(), count);
                    carried.fill(self.start);
                    self.rows(to, from, len, carried)?;
                }
            }
            Ok(())
        })
    }

    /// Sums one long line. A first pass finds the value that each piece starts from, so that they can be rows.
    fn in_pieces(
        &self,
        to: Grid,
        from: Grid,
        len: usize,
        total: unsafe fn(*const u8, usize) -> A,
    ) -> Result<()> {
        let (pieces, rest) = (len / PIECE, len % PIECE);
        let (first, rest_at) = if self.reverse { (rest, 0) } else { (0, len - rest) };
        let [targets, sources] =
            [to, from].map(|line| Grid { row: PIECE * line.column, ..line.at(0, first) });
        let room = Scratch::of::<A>(pieces)?;
        let starts = Grid::dense(room.start::<A>(), 1);
        // SAFETY: the pieces lie inside the line, and one thread at a time has a piece and its start.
        unsafe {
            split(pieces, len, |pieces| {
                let stage =
                    (from.dtype != self.held || from.column != 1).then(|| self.stage(PIECE)).transpose()?;
                for piece in pieces {
                    let source = stage.as_ref().map_or(sources.at(piece, 0), |&(copy, _)| {
                        transfer(copy, sources.at(piece, 0), [1, PIECE]);
                        copy
                    });
                    *starts.row_start::<A>(piece) = total(source.start, PIECE);
                }
                Ok(())
            })?;
            let mut sum = self.start;
            for piece in (0..pieces).map(|at| if self.reverse { pieces - 1 - at } else { at }) {
                sum = sum.plus(starts.row_start::<A>(piece).replace(sum));
            }
            split(pieces.div_ceil(4), len.saturating_mul(COST), |fours| {
                fours.map(|four| 4 * four).try_for_each(|piece| {
                    let carried = from_raw_parts_mut(starts.row_start(piece), (pieces - piece).min(4));
                    self.rows(targets.at(piece, 0), sources.at(piece, 0), PIECE, carried)
                })
            })?;
            self.rows(to.at(0, rest_at), from.at(0, rest_at), rest, &mut [sum])
        }
    }

    /// Room for one row of `len` elements, as the loops take them.
    fn stage(&self, len: usize) -> Result<(Grid, Scratch)> {
        let room = Scratch::of::<u8>(len * self.held.size())?;
        Ok((Grid { start: room.start(), dtype: self.held, row: len, column: 1 }, room))
    }

    /// Scans a row of `len` elements for each of `carried`, a tile at a time.
    ///
    /// # Safety
    ///
    /// As for [`transfer`], except that the two may be the same.
    unsafe fn rows(&self, to: Grid, from: Grid, len: usize, carried: &mut [A]) -> Result<()> {
        let rows = carried.len();
        let across = to.row == 1 && to.column > 1 && rows >= 8;
        let columns = TILE.div_ceil(rows).next_multiple_of(4).min(len).max(1);
        let suits = |grid: Grid| {
            grid.dtype == self.held && if across { grid.row == 1 } else { grid.column <= 8 || rows < 8 }
        };
        let (row, column) = if to.row == 1 && to.column > 1 { (1, rows) } else { (columns, 1) };
        let stage = |grid: Grid| (!suits(grid)).then(|| self.stage(rows * columns)).transpose();
        let stages = [stage(to)?, stage(from)?];
        let [written, read] =
            stages.each_ref().map(|of| of.as_ref().map(|&(copy, _)| Grid { row, column, ..copy }));
        let (tiles, scan) = (len.div_ceil(columns), if across { self.across } else { self.along });
        for tile in 0..tiles {
            let start = columns * if self.reverse { tiles - 1 - tile } else { tile };
            let (to, from, size) = (to.at(0, start), from.at(0, start), [rows, columns.min(len - start)]);
            // SAFETY: the tile lies inside the rows, and fits in the stages.
            unsafe {
                read.inspect(|&copy| transfer(copy, from, size));
                scan(written.unwrap_or(to), read.unwrap_or(from), size[1], self.reverse, carried);
                written.inspect(|&copy| transfer(to, copy, size));
            }
        }
        Ok(())
    }
}
