//! The gradient of running products.

use std::array::from_fn;
use std::slice::from_raw_parts_mut;

use crate::cpu::grid::Grid;
use crate::cpu::lines::{Batch, Slices};
use crate::cpu::number::{Number, widened};
use crate::pool::Scratch;
use crate::{Array, DType, Result};

/// How many lines go side by side.
const ABREAST: usize = 4;

pub(crate) fn cumprod_gradient(out: &mut Array, x: &Array, upstream: &Array, axis: usize) -> Result<()> {
    let (held, len) = (widened(x.dtype()), x.dims()[axis]);
    let rows: unsafe fn(Batch, usize, usize) -> Result<()> =
        if held == DType::F64 { rows::<f64> } else { rows::<f32> };
    // SAFETY: the rows are slices of this type and length, and the output's are this call's alone.
    let kernel = |batch, count| unsafe { rows(batch, count, len) };
    Slices { types: [held; 3], cost: 12, abreast: ABREAST }.run(out, &[x, upstream], axis, &kernel)
}

unsafe fn rows<T: Number>(batch: Batch, count: usize, len: usize) -> Result<()> {
    let room = Scratch::of::<f64>(len.saturating_mul(if count < ABREAST { 1 } else { ABREAST }))?;
    let (whole, at) = (count - count % ABREAST, |row: usize| batch.map(|grid| grid.at(row, 0)));
    // SAFETY: the caller vouches for the rows, and the buffer holds as many as are taken at once.
    unsafe {
        for row in (0..whole).step_by(ABREAST) {
            abreast::<T, ABREAST>(at(row), from_raw_parts_mut(room.start(), len));
        }
        (whole..count).for_each(|row| abreast::<T, 1>(at(row), from_raw_parts_mut(room.start(), len)));
    }
    Ok(())
}

/// A slope is the product of the factors before an element and of those after it. Either alone can leave the range of
/// `f32`, so both are kept in `f64`. They are carried from both ends at once, and wait in `halves` for each other.
#[inline(always)]
unsafe fn abreast<T: Number, const N: usize>([to, x, upstream]: Batch, halves: &mut [[f64; N]]) {
    // A gradient of 0 stays 0, whatever its factor.
    let times = |term: f64, factor: f64| if term == 0.0 { 0.0 } else { term * factor };
    let (mut carried, mut product, len) = ([0.0; N], [1.0; N], halves.len());
    let read = |grid: Grid, at: usize| -> [f64; N] {
        // SAFETY: each row is a slice as long as `halves`.
        from_fn(|row| unsafe { *grid.row_start::<T>(row).add(at) }.to_f64())
    };
    let write = |at: usize, after: [f64; N], before: [f64; N]| {
        // SAFETY: as for `read`.
        (0..N).for_each(|row| unsafe {
            *to.row_start::<T>(row).add(at) = T::of(times(after[row], before[row]))
        });
    };
    let mut step = |front: usize, back: usize| {
        let (terms, early, late) = (read(upstream, back), read(x, front), read(x, back));
        let (before, after): (_, [f64; N]) = (product, from_fn(|row| carried[row] + terms[row]));
        product = from_fn(|row| before[row] * early[row]);
        carried = from_fn(|row| times(after[row], late[row]));
        (before, after)
    };
    for (front, back) in (0..len.div_ceil(2)).map(|front| (front, len - 1 - front)) {
        let (before, after) = step(front, back);
        (halves[front], halves[back]) = (before, after);
        if front == back {
            write(front, after, before);
        }
    }
    for (front, back) in (len.div_ceil(2)..len).map(|front| (front, len - 1 - front)) {
        let (before, after) = step(front, back);
        write(front, halves[front], before);
        write(back, after, halves[back]);
    }
}
