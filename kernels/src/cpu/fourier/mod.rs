//! Fourier transforms. A batch of rows is copied into a buffer, which the transform is free to overwrite.

mod pairs;
mod plans;

use std::slice::from_raw_parts_mut;

use realfft::FftNum;
use realfft::num_complex::Complex;

use super::grid::{Grid, transfer};
use super::lines::Lines;
use super::number::Number;
use super::parallel::split;
use super::simd::with_wide_vectors;
use crate::error::invalid;
use crate::ops::Signal;
use crate::pool::Scratch;
use crate::{DType, Fourier, Result, Transform};
use plans::{Plan, Plans};

/// Samples per batch.
const BLOCK: usize = 2048;
/// Rows that lie across memory go this many at a time, to use the whole of each cache line.
const ABREAST: usize = 16;

pub(super) fn fourier(out: &Signal, x: &Signal, task: &Fourier) -> Result<()> {
    match x.real.dtype() {
        DType::F64 => run(out, x, task, &plans::DOUBLE),
        _ => run(out, x, task, &plans::SINGLE),
    }
}

/// Some rows of a signal.
#[derive(Clone, Copy)]
struct Rows {
    real: Grid,
    imaginary: Option<usize>,
    len: usize,
}

impl Rows {
    /// How many numbers a row has.
    fn width(self) -> usize {
        self.len * (1 + usize::from(self.imaginary.is_some()))
    }

    /// Rows like these in a buffer, each right after the last, and with the parts of a number side by side.
    fn packed<T: Number>(self, start: *mut T) -> Self {
        let real = Grid { column: self.width() / self.len, ..Grid::dense(start, self.width()) };
        Self { real, imaginary: self.imaginary.map(|_| 1), len: self.len }
    }

    /// Whether the numbers of a row are adjacent, in the order of [`packed`](Self::packed).
    fn has_slices(self) -> bool {
        self.imaginary.is_none_or(|distance| distance == 1)
            && (self.len == 1 || self.real.column * self.len == self.width())
    }

    /// The same rows with each complex number as one element, if some type is that wide.
    fn paired(self) -> Option<Grid> {
        let Grid { start, dtype, row, column } = self.real;
        let is_aligned = start.addr().is_multiple_of(8) && (row | column).is_multiple_of(2);
        (dtype == DType::F32 && self.imaginary == Some(1) && is_aligned).then_some(Grid {
            start,
            dtype: DType::I64,
            row: row / 2,
            column: column / 2,
        })
    }

    fn has_double_pairs(self) -> bool {
        self.real.dtype == DType::F64 && self.imaginary == Some(1)
    }

    /// # Safety
    ///
    /// As for [`transfer`], with `count` rows on both sides.
    unsafe fn copy_from(self, from: Self, count: usize) {
        let flat = |rows: Self| Grid { column: 1, ..rows.real };
        // SAFETY: each way visits the same numbers, for which the caller vouches.
        unsafe {
            if self.has_slices() && from.has_slices() {
                transfer(flat(self), flat(from), [count, self.width()]);
            } else if let (Some(to), Some(from)) = (self.paired(), from.paired()) {
                transfer(to, from, [count, self.len]);
            } else if self.has_double_pairs() && from.has_double_pairs() {
                // One side lies across memory, where the rows of a batch are neighbours.
                for column in 0..self.len {
                    let pair =
                        |rows: Self, row| rows.real.row_start::<f64>(row).add(column * rows.real.column);
                    (0..count).for_each(|row| pair(self, row).copy_from_nonoverlapping(pair(from, row), 2));
                }
            } else {
                transfer(self.real, from.real, [count, self.len]);
                if let (Some(ours), Some(theirs)) = (self.imaginary, from.imaginary) {
                    transfer(self.real.skip(ours), from.real.skip(theirs), [count, self.len]);
                }
            }
        }
    }
}

fn run<T: Number + FftNum>(out: &Signal, x: &Signal, task: &Fourier, plans: &Plans<T>) -> Result<()> {
    let (lines, plan) = (Lines::new(&out.real, &[&x.real], task.axis), plans.get(task.transform, task.len));
    let sides = |[to, from, _]: [Grid; 3]| {
        let to = Rows { real: to, imaginary: out.imaginary, len: lines.lens[0] };
        (to, Rows { real: from, imaginary: x.imaginary, len: lines.lens[1] })
    };
    let (to, from) = sides(lines.grids);
    let least = if to.has_slices() && from.has_slices() { 1 } else { ABREAST.min(lines.count().div_ceil(8)) };
    let rows = (BLOCK / task.len).next_multiple_of(least).max(least).min(lines.height);
    let writes_in_place =
        to.real.dtype == T::HELD && to.has_slices() && (rows == 1 || to.real.row == to.width());
    // A complex transform works where its result is to be.
    let is_complex = matches!(plan, Plan::Complex(_));
    let work = (lines.count() * task.len).saturating_mul(2 + task.len.ilog2() as usize);
    split(lines.batches(rows), work, |batches| {
        let room = |is_needed: bool, count: usize| is_needed.then(|| Scratch::of::<T>(count)).transpose();
        let (given, made) =
            (room(!is_complex, rows * from.width())?, room(!writes_in_place, rows * to.width())?);
        let scratch = Scratch::of::<Complex<T>>(plan.scratch_len().max(1))?;
        for index in batches {
            let (grids, count) = lines.batch(rows, index);
            let (to, from) = sides(grids);
            let result: *mut T = made.as_ref().map_or(to.real.start.cast(), Scratch::start);
            let operand = given.as_ref().map_or(result, Scratch::start);
            // SAFETY: the rows lie inside the two arrays and fit the buffers, and no other batch has those of the
            // output. The pool's memory is initialised, and the slices that are alive together are of different buffers.
            unsafe {
                from.packed(operand).copy_from(from, count);
                let operand =
                    if is_complex { &mut [] } else { from_raw_parts_mut(operand, count * from.width()) };
                let scratch = from_raw_parts_mut(scratch.start(), plan.scratch_len());
                transform(&plan, task, operand, from_raw_parts_mut(result, count * to.width()), scratch)?;
                if !writes_in_place {
                    to.copy_from(to.packed(result), count);
                }
            }
        }
        Ok(())
    })
}

/// Transforms packed rows. A complex transform finds its operand in `result`.
fn transform<T: Number + FftNum>(
    plan: &Plan<T>,
    task: &Fourier,
    operand: &mut [T],
    result: &mut [T],
    scratch: &mut [Complex<T>],
) -> Result<()> {
    let (len, half) = (task.len, 2 * (task.len / 2 + 1));
    let outcome = match plan {
        Plan::FromReal(plan) => operand
            .chunks_exact_mut(len)
            .zip(result.chunks_exact_mut(half))
            .try_for_each(|(samples, spectrum)| {
                let outcome = plan.process_with_scratch(samples, complex(spectrum), scratch);
                weigh(spectrum, task);
                outcome
            }),
        Plan::ToReal(plan) => operand.chunks_exact_mut(half).zip(result.chunks_exact_mut(len)).try_for_each(
            |(spectrum, samples)| {
                weigh(spectrum, task);
                plan.process_with_scratch(complex(spectrum), samples, scratch)
            },
        ),
        Plan::Paired(plan, turns) => {
            let (scale, inner) = (T::of(task.scale), task.scale * task.mirrored);
            if task.transform == Transform::FromReal {
                plan.process_with_scratch(complex(operand), scratch);
                let factor = T::of(inner / 2.0);
                with_wide_vectors(
                    #[inline(always)]
                    || {
                        for (from, to) in operand.chunks_exact(len).zip(result.chunks_exact_mut(half)) {
                            pairs::exchange(to, from, turns, factor);
                            (to[0], to[1]) = (from[0].plus(from[1]).times(scale), T::ZERO);
                            (to[len], to[len + 1]) = (from[0].minus(from[1]).times(scale), T::ZERO);
                        }
                    },
                );
            } else {
                let factor = T::of(inner);
                with_wide_vectors(
                    #[inline(always)]
                    || {
                        for (from, to) in operand.chunks_exact(half).zip(result.chunks_exact_mut(len)) {
                            pairs::exchange(to, from, turns, factor);
                            (to[0], to[1]) =
                                (from[0].plus(from[len]).times(scale), from[0].minus(from[len]).times(scale));
                        }
                    },
                );
                plan.process_with_scratch(complex(result), scratch);
            }
            Ok(())
        }
        Plan::Complex(plan) => {
            scale(result, task.scale);
            plan.process_with_scratch(complex(result), scratch);
            Ok(())
        }
    };
    outcome.map_err(|why| invalid(format_args!("fft: {why}")))
}

/// Applies the task's factors to the half spectrum of an odd length, and clears the first imaginary part.
#[inline(always)]
fn weigh<T: Number>(spectrum: &mut [T], task: &Fourier) {
    (spectrum[0], spectrum[1]) = (spectrum[0].times(T::of(task.scale)), T::ZERO);
    scale(&mut spectrum[2..], task.scale * task.mirrored);
}

#[inline(always)]
fn scale<T: Number>(numbers: &mut [T], factor: f64) {
    if factor != 1.0 {
        let factor = T::of(factor);
        with_wide_vectors(
            #[inline(always)]
            || numbers.iter_mut().for_each(|number| *number = number.times(factor)),
        );
    }
}

#[inline(always)]
fn complex<T>(numbers: &mut [T]) -> &mut [Complex<T>] {
    // SAFETY: `Complex` is `repr(C)`, and holds the real and then the imaginary part.
    unsafe { from_raw_parts_mut(numbers.as_mut_ptr().cast(), numbers.len() / 2) }
}
