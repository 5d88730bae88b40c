//! Draws a position of each line by its weight.

use std::slice::from_raw_parts;

use crate::cpu::lines::Slices;
use crate::cpu::number::Number;
use crate::{Array, DType, Result};

pub(crate) fn choose(out: &mut Array, weights: &Array, units: &Array, axis: usize) -> Result<()> {
    let len = weights.dims()[axis];
    let slices = Slices { types: [DType::I64, weights.dtype(), DType::F64], cost: 6, abreast: 1 };
    slices.run(out, &[weights, units], axis, &|[to, weights, units], count| {
        for row in 0..count {
            // SAFETY: the rows are slices of these types and lengths, and the output's are this call's alone.
            unsafe {
                let unit = *units.row_start::<f64>(row);
                *to.row_start::<i64>(row) = match weights.dtype {
                    DType::F64 => passed::<f64>(from_raw_parts(weights.row_start(row), len), unit),
                    _ => passed::<f32>(from_raw_parts(weights.row_start(row), len), unit),
                } as i64;
            }
        }
        Ok(())
    })
}

/// How many running totals are at most `unit` times the last. The totals at a few marks are kept, so that only one
/// stretch is summed twice.
fn passed<T: Number>(weights: &[T], unit: f64) -> usize {
    const MARKS: usize = 16;
    let stretch = weights.len().div_ceil(MARKS).max(16);
    let (mut marks, mut total) = ([0.0; MARKS], 0.0);
    for (mark, weights) in marks.iter_mut().zip(weights.chunks(stretch)) {
        *mark = total;
        total = weights.iter().fold(total, |total, weight| total + weight.to_f64());
    }
    let point = unit * total;
    let index = marks[1..weights.len().div_ceil(stretch)].iter().filter(|&&mark| mark <= point).count();
    let (start, mut total) = (index * stretch, marks[index]);
    let within = weights[start..].iter().take(stretch).filter(|weight| {
        total += weight.to_f64();
        total <= point
    });
    start + within.count()
}
