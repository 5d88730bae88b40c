//! Reverses an axis.

use std::slice::{from_raw_parts, from_raw_parts_mut};

use super::keys::with_key;
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::lines::Lines;
use crate::cpu::parallel::split;
use crate::cpu::runs::copy_runs;
use crate::cpu::simd::vectorize;
use crate::pool::Scratch;
use crate::{Array, Result};

/// Bytes per tile.
const TILE: usize = 16 << 10;
/// The side of a tile that has to be transposed.
const SIDE: usize = 64;

pub(crate) fn flip(out: &mut Array, x: &Array, axis: usize) -> Result<()> {
    let (lines, size) = (Lines::new(out, &[x], axis), x.dtype().size());
    if lines.are_scattered() && axis + 1 < out.dims().len() {
        return by_layers(out, x, axis);
    }
    let ([to, from, _], len, height, tile) = (lines.grids, lines.lens[0], lines.height, TILE / size);
    let along = to.column == 1;
    // The input is first brought into the output's order, unless either side of the matrix is very short.
    let staged = height.min(len) >= 8 && if along { from.column != 1 } else { from.row != 1 && to.row == 1 };
    let (rows, columns) = match (staged, along) {
        (true, _) => (SIDE.min(height), SIDE.min(len)),
        (_, true) => ((tile / len).clamp(1, height), tile.min(len)),
        (_, false) => (tile.min(height), (tile / height).clamp(1, len)),
    };
    let mirror: unsafe fn(Grid, Grid, [usize; 2]) = with_key!(size, K => mirror::<K>);
    let pieces = len.div_ceil(columns);
    split(lines.batches(rows) * pieces, out.layout().count().saturating_mul(size.div_ceil(2)), |units| {
        let stage = staged.then(|| Scratch::of::<u64>(rows * columns)).transpose()?;
        for unit in units {
            let (([to, from, _], rows), start) = (lines.batch(rows, unit / pieces), unit % pieces * columns);
            let columns = columns.min(len - start);
            let from = from.at(0, len - start - columns);
            // SAFETY: the tile lies inside both arrays and the stage, and no other unit writes it.
            unsafe {
                let from = stage.as_ref().map_or(from, |stage| {
                    let (row, column) = if along { (columns, 1) } else { (1, rows) };
                    let copy = Grid { start: stage.start(), row, column, ..from };
                    transfer(copy, from, [rows, columns]);
                    copy
                });
                mirror(to.at(0, start), from, [rows, columns]);
            }
        }
        Ok(())
    })
}

/// Copies what lies at each position of the axis as a whole, for layers that have to be transposed.
fn by_layers(out: &Array, x: &Array, axis: usize) -> Result<()> {
    let [to, from] = [out, x].map(|array| array.view(array.layout().select(axis, 0)));
    let [to_step, from_step] = [out, x].map(|array| array.layout().strides()[axis]);
    let (lines, layers) = (Lines::new(&to, &[&from], to.dims().len() - 1), out.dims()[axis]);
    let (len, rows) = (lines.lens[0], SIDE.min(lines.height));
    let pieces = len.div_ceil(4 * SIDE);
    split(lines.batches(rows) * layers * pieces, out.layout().count().saturating_mul(2), |units| {
        for unit in units {
            let ([to, from, _], rows) = lines.batch(rows, unit / pieces / layers);
            let (layer, start) = (unit / pieces % layers, unit % pieces * 4 * SIDE);
            let (to, from) = (to.skip(layer * to_step), from.skip((layers - 1 - layer) * from_step));
            // SAFETY: the tile lies inside both arrays, and no other unit writes it.
            unsafe { transfer(to.at(0, start), from.at(0, start), [rows, (len - start).min(4 * SIDE)]) };
        }
        Ok(())
    })
}

/// Copies a matrix with its columns in reverse order. As for [`transfer`], with elements of the size of `T`.
unsafe fn mirror<T: Copy>(to: Grid, from: Grid, [rows, columns]: [usize; 2]) {
    let column =
        |at: usize| (to.transposed().row_start::<T>(at), from.transposed().row_start(columns - 1 - at));
    // SAFETY: every loop stays inside `rows` and `columns`.
    unsafe {
        if (to.column, from.column) == (1, 1) && columns >= 8 {
            vectorize!(i32, |_zero| for row in 0..rows {
                let (to, from) = (to.row_start::<T>(row), from.row_start::<T>(row));
                reverse(from_raw_parts_mut(to, columns), from_raw_parts(from, columns));
            });
        } else if (to.row, from.row) == (1, 1) {
            let bytes = rows * size_of::<T>();
            let done = if (to.column, from.column) == (rows, rows) {
                reverse_pixels(to.start, from.start, bytes, columns)
            } else {
                0
            };
            copy_runs(columns - done, bytes, |at| {
                let (to, from): (*mut T, *mut T) = column(done + at);
                Some((to.cast(), from.cast_const().cast()))
            });
        } else if rows >= columns {
            for (target, source) in (0..columns).map(column) {
                (0..rows).for_each(|row| *target.add(row * to.row) = *source.add(row * from.row));
            }
        } else {
            for row in 0..rows {
                for (target, source) in (0..columns).map(column) {
                    *target.add(row * to.row) = *source.add(row * from.row);
                }
            }
        }
    }
}

/// Reverses whole vectors, or eight elements at a time in a row that is shorter. The last run overlaps the one before.
#[inline(always)]
fn reverse<T: Copy>(to: &mut [T], from: &[T]) {
    #[inline(always)]
    fn in_runs<T: Copy, const N: usize>(to: &mut [T], from: &[T]) {
        let last = to.len() - N;
        let mut one = |at: usize| {
            // SAFETY: `at` is at most `last`, and the slices are equally long.
            unsafe {
                let run = from.as_ptr().add(last - at).cast::<[T; N]>().read();
                to.as_mut_ptr().add(at).cast::<[T; N]>().write(std::array::from_fn(|at| run[N - 1 - at]));
            }
        };
        (0..last.div_ceil(N)).for_each(|run| one(run * N));
        one(last);
    }
    match size_of::<T>() {
        1 if to.len() >= 32 => in_runs::<T, 32>(to, from),
        2 if to.len() >= 16 => in_runs::<T, 16>(to, from),
        _ => in_runs::<T, 8>(to, from),
    }
}

/// Starts to reverse the order of `count` adjacent runs of a few `bytes`, such as an image's pixels, and says how many it
/// has written. One shuffle moves as many as fit in 16 bytes.
unsafe fn reverse_pixels(to: *mut u8, from: *const u8, bytes: usize, count: usize) -> usize {
    #[cfg(target_arch = "x86_64")]
    if bytes <= 16 && crate::Isa::current() >= crate::Isa::Avx2 {
        use std::arch::x86_64::{_mm_loadu_si128, _mm_shuffle_epi8, _mm_storeu_si128};
        let (mut order, mut source) = ([0u8; 16], 16 - bytes as u8);
        for run in order.chunks_exact_mut(bytes) {
            run.iter_mut().zip(source..).for_each(|(lane, at)| *lane = at);
            source = source.wrapping_sub(bytes as u8);
        }
        let (each, total) = (16 / bytes, count * bytes);
        let steps = total.saturating_sub(15).div_ceil(each * bytes);
        // SAFETY: the processor has AVX2, and each step starts at least 16 bytes from the end. What it writes past its
        // whole runs is written again later.
        unsafe {
            crate::cpu::simd::x86::with_avx2(
                #[inline(always)]
                move || {
                    let order = _mm_loadu_si128(order.as_ptr().cast());
                    for at in (0..steps).map(|step| step * each * bytes) {
                        let runs = _mm_loadu_si128(from.add(total - 16 - at).cast());
                        _mm_storeu_si128(to.add(at).cast(), _mm_shuffle_epi8(runs, order));
                    }
                },
            );
        }
        return steps * each;
    }
    let _ = (to, from, bytes, count);
    0
}
