//! Packed weights as `f32`.

use super::Strip;
use super::formats::{Format, with_format};
use super::words::{Words, with_words};
use crate::cpu::parallel::split;
use crate::cpu::simd::{Floats, Stored, Vector, vectorize};
use crate::packing::{GROUP, PANEL};
use crate::{Array, PackedMatrix, Result};

/// Where the values of a strip go: a vector of `live` lanes for each column, `apart` from the one before.
#[derive(Clone, Copy)]
struct Target {
    start: *mut f32,
    apart: usize,
    live: usize,
    columns: usize,
}

/// `out` is `[columns, rows]`, for the rows from `first` on.
pub(crate) fn expand_packed(out: &mut Array, weights: PackedMatrix<'_>, first: usize) -> Result<()> {
    let (out, &[columns, rows]) = (&*out, out.dims().first_chunk().expect("it is a matrix"));
    split(rows.div_ceil(PANEL), 2 * rows * columns, |panels| {
        macro_rules! each_strip {
            ($lanes:expr, |$strip:ident, $target:ident| $body:expr) => {
                for row in (panels.start * PANEL..rows.min(panels.end * PANEL)).step_by($lanes) {
                    let start = out.first().cast::<f32>().add(row);
                    let $target = Target { start, apart: rows, live: rows - row, columns };
                    let $strip = Strip::of(weights, first + row);
                    $body;
                }
            };
        }
        // SAFETY: the rows are the matrix's, and each task writes its own.
        unsafe {
            with_format!(
                weights.packing,
                |F| with_words!(in super::words::Choice::current(), |W, _STRIPS, _R, _C| {
                    each_strip!(W::LANES, |strip, target| decode::<F, W>(strip, target))
                }),
                |E| vectorize!(f32, |zero| each_strip!(zero.lanes(), |strip, target| widen::<E, _>(
                    zero, strip, target
                )))
            );
        }
        Ok(())
    })
}

/// `out` has a row for each of `ids`, which are in range.
pub(crate) fn take_packed(out: &mut Array, weights: PackedMatrix<'_>, ids: &Array) -> Result<()> {
    let (out, columns, layout) = (&*out, weights.columns, ids.layout());
    let id = |at: usize| {
        let at = layout.offset().wrapping_add(at.wrapping_mul(layout.strides()[0]));
        let narrow = || ids.storage_slice::<i32>().expect("indices are integers")[at] as usize;
        ids.storage_slice::<i64>().map_or_else(narrow, |all| all[at] as usize)
    };
    split(ids.dims()[0], 8 * out.layout().count(), |rows| {
        for row in rows {
            let start = out.first().cast::<f32>().wrapping_add(row * columns);
            let (strip, target) = (Strip::of(weights, id(row)), Target { start, apart: 1, live: 1, columns });
            // SAFETY: the row is the matrix's, each task writes its own, and one lane needs no instructions.
            unsafe {
                with_format!(weights.packing, |F| decode::<F, i32>(strip, target), |E| {
                    widen::<E, _>(<i32 as Words>::Floats::zero(), strip, target)
                });
            }
        }
        Ok(())
    })
}

#[inline(always)]
unsafe fn widen<E: Stored, V: Floats>(zero: V, strip: Strip, Target { start, apart, live, columns }: Target) {
    for column in 0..columns {
        // SAFETY: the caller vouches for the strip and the target.
        unsafe {
            E::load(zero, strip.fields(column * size_of::<E>()), V::LANES)
                .store(start.add(column * apart), live)
        };
    }
}

/// Each product is exact or the only rounding, so the values are the same with a fused multiply-add and without.
#[inline(always)]
unsafe fn decode<F: Format, W: Words>(strip: Strip, Target { start, apart, live, columns }: Target) {
    let len = F::PACKING.block_len();
    // SAFETY: the caller vouches for the instructions, the strip and the target.
    unsafe {
        let bias = W::splat(F::BIAS).to_floats();
        for first in (0..columns).step_by(GROUP / 2) {
            let block = strip.skip(first / len * F::PACKING.block_bytes());
            let (group, half) = (first % len / GROUP, first / (GROUP / 2) % 2);
            let scale = F::scale::<W>(block, group, half);
            let offset = if F::HAS_OFFSET { F::offset::<W>(block, group) } else { bias };
            for word in 0..4 {
                let codes = F::codes::<W>(block, group, 4 * half + word);
                for byte in 0..4 {
                    let code = codes.moved(8 * byte as u32, 0).and(0xff);
                    let code = if F::BITS == 8 { code.signed_byte() } else { code.to_floats() - bias };
                    let value = if F::HAS_OFFSET { code.mul_add(scale, offset) } else { code * scale };
                    value.store(start.add((first + 4 * word + byte) * apart), live);
                }
            }
        }
    }
}
