//! Products with quantised weights. The activations are rounded to bytes, and each group's sum is an integer.

#![allow(clippy::needless_range_loop, reason = "indexing by constants keeps the sums in registers")]

use std::ops::Range;

use super::formats::Format;
use super::words::{Choice, Words, each, with_words};
use super::{AHEAD, Ahead, Strip, Task};
use crate::Result;
use crate::cpu::parallel::split;
use crate::cpu::prefetch;
use crate::cpu::simd::{Vector, vectorize};
use crate::packing::{GROUP, PANEL};
use crate::pool::Scratch;

/// Multiplications per unit of work.
const RATE: usize = 32;

/// A group of activations, as `scale` times signed bytes.
#[derive(Clone, Copy)]
#[repr(C)]
struct Rounded {
    halves: [[i32; 4]; 2],
    scale: f32,
    /// The sum of the values, which a format's offset multiplies.
    total: f32,
    /// What the integer sum of each half starts at, to take a format's bias out of it.
    starts: [i32; 2],
}

/// What a product wants of [`Rounded`].
#[derive(Clone, Copy)]
struct Rounding {
    bias: i32,
    has_halves: bool,
    /// The rows of a tile, whose groups are stored side by side.
    height: usize,
}

pub(super) fn multiply<F: Format>(task: &Task<'_>) -> Result<()> {
    let (choice, groups) = (Choice::current(), task.weights.columns / GROUP);
    // SAFETY: the choice is this processor's.
    let (tile, signed_bias) =
        unsafe { with_words!(in choice, |W, _STRIPS, R, C| ([R, PANEL.max(C * W::LANES)], W::SIGNED_BIAS)) };
    let tile @ [height, _] = if task.m == 1 { [1, PANEL] } else { tile };
    let bias = if F::BITS == 8 { signed_bias } else { F::BIAS };
    let memory = round(task, Rounding { bias, has_halves: F::HAS_HALVES, height })?;
    let rounded = memory.start::<Rounded>().expose_provenance();
    task.share(tile, RATE, &|rows, columns| {
        let x = std::ptr::with_exposed_provenance::<Rounded>(rounded).wrapping_add(rows.start * groups);
        // SAFETY: the activations were rounded for these words, and no other part has these elements of the result.
        unsafe {
            if task.m == 1 {
                with_words!(in choice, |W, STRIPS, _R, _C| part::<F, W, 1, STRIPS>(task, x, rows, columns));
            } else {
                with_words!(in choice, |W, _STRIPS, R, C| part::<F, W, R, C>(task, x, rows, columns));
            }
        }
    })
}

/// Every group of the activations. The last tile is filled up with copies of the last row.
fn round(task: &Task<'_>, rounding: Rounding) -> Result<Scratch> {
    let (Rounding { height, .. }, k) = (rounding, task.weights.columns);
    let (tiles, groups) = (task.m.div_ceil(height), k / GROUP);
    let memory = Scratch::of::<Rounded>(tiles * height * groups)?;
    let start = memory.start::<Rounded>().expose_provenance();
    split(tiles, task.m * k, |tiles| {
        let start = std::ptr::with_exposed_provenance_mut::<Rounded>(start);
        // SAFETY: the activations are row-major, and each tile has its own part of the memory.
        unsafe {
            vectorize!(f32, |_zero| for row in tiles.start * height..tiles.end * height {
                let from = task.x.first().cast::<f32>().add(row.min(task.m - 1) * k).cast::<[f32; GROUP]>();
                let to = start.add(row / height * height * groups + row % height);
                for group in 0..groups {
                    to.add(group * height).write(round_group(&*from.add(group), rounding));
                    // This keeps the compiler from making vectors across the groups.
                    std::hint::black_box(());
                }
            });
        }
        Ok(())
    })?;
    Ok(memory)
}

#[inline(always)]
fn round_group(x: &[f32; GROUP], Rounding { bias, has_halves, .. }: Rounding) -> Rounded {
    /// Adding this leaves the nearest integer in the low bits.
    const WHOLE: f32 = 12_582_912.0;
    // As integers, magnitudes keep their order, and NaN is the greatest.
    let mut greatest = 0;
    for x in x {
        greatest = greatest.max(x.abs().to_bits());
    }
    let greatest = f32::from_bits(greatest);
    let scale = if greatest < f32::INFINITY { greatest * (1.0 / 127.0) } else { f32::NAN };
    let inverse = if scale >= f32::MIN_POSITIVE { 127.0 / greatest } else { 0.0 };
    let (mut codes, mut sums) = ([0i8; GROUP], [0i32; 2]);
    for half in 0..2 {
        for at in half * GROUP / 2..(half + 1) * GROUP / 2 {
            let code = (x[at] * inverse + WHOLE).to_bits().wrapping_sub(WHOLE.to_bits()).cast_signed();
            (codes[at], sums[half]) = (code as i8, sums[half].wrapping_add(code));
        }
    }
    let sum = sums[0].wrapping_add(sums[1]);
    Rounded {
        // SAFETY: any bits are valid in either type.
        halves: unsafe { std::mem::transmute::<[i8; GROUP], [[i32; 4]; 2]>(codes) },
        scale,
        total: scale * sum as f32,
        starts: [(if has_halves { sums[0] } else { sum }).wrapping_mul(-bias), sums[1].wrapping_mul(-bias)],
    }
}

/// A part of the result, in tiles of `R` rows and `C` strips. `x` has the first of its rows.
#[inline(always)]
unsafe fn part<F: Format, W: Words, const R: usize, const C: usize>(
    task: &Task<'_>,
    x: *const Rounded,
    rows: Range<usize>,
    columns: Range<usize>,
) {
    let (groups, tiles) = (task.weights.columns / GROUP, rows.len().div_ceil(R));
    for column in columns.step_by(C * W::LANES) {
        let strips = task.strips::<C>(column, W::LANES);
        for tile in 0..tiles {
            let bytes = task.panel_bytes * (C * W::LANES).div_ceil(PANEL);
            let ahead = Ahead::of(strips[0].at, bytes, [tile, tiles], groups);
            // SAFETY: the caller vouches for the operands, and only elements of the result are written.
            unsafe {
                let totals = tile_totals::<F, W, R, C>(strips, x.add(tile * R * groups), groups, ahead);
                for row in 0..R {
                    for strip in 0..C {
                        let at = rows.start + tile * R + row;
                        let (to, room) = task.result(at, column + strip * W::LANES);
                        if at < rows.end && room > 0 {
                            totals[row][strip].store(to, room);
                        }
                    }
                }
            }
        }
    }
}

#[inline(always)]
unsafe fn tile_totals<F: Format, W: Words, const R: usize, const C: usize>(
    mut strips: [Strip; C],
    mut x: *const Rounded,
    groups: usize,
    mut ahead: Ahead,
) -> [[W::Floats; C]; R] {
    let (in_block, block_bytes) = (F::PACKING.block_len() / GROUP, F::PACKING.block_bytes());
    // SAFETY: the caller vouches for the instructions, the strips and the activations.
    unsafe {
        let zero = W::Floats::zero();
        let mut totals = [[zero; C]; R];
        for _ in 0..groups / in_block {
            for group in 0..in_block {
                if R == 1 {
                    let share = (block_bytes * PANEL).div_ceil(in_block);
                    prefetch::run(strips[0].at.wrapping_add(AHEAD + group * share), share);
                } else {
                    ahead.stop();
                }
                let mut sums = [[W::splat(0); C]; R];
                macro_rules! half {
                    ($half:literal) => {
                        if !F::HAS_OFFSET && ($half == 0 || F::HAS_HALVES) {
                            sums = each!(row in R => [W::splat((*x.add(row)).starts[$half]); C]);
                        }
                        let codes = each!(strip in C =>
                            each!(word in 4 => F::codes::<W>(strips[strip], group, 4 * $half + word)));
                        let own = each!(row in R => &raw const (*x.add(row)).halves[$half]);
                        W::add_products(&mut sums, codes, own, F::BITS);
                        if $half == 1 || F::HAS_HALVES {
                            let scales = each!(strip in C => F::scale::<W>(strips[strip], group, $half));
                            for row in 0..R {
                                let own = zero.splat((*x.add(row)).scale);
                                for strip in 0..C {
                                    let sum = sums[row][strip].to_floats();
                                    totals[row][strip] = sum.mul_add(scales[strip] * own, totals[row][strip]);
                                }
                            }
                        }
                    };
                }
                half!(0);
                half!(1);
                if F::HAS_OFFSET {
                    let offsets = each!(strip in C => F::offset::<W>(strips[strip], group));
                    for row in 0..R {
                        let own = zero.splat((*x.add(row)).total);
                        for strip in 0..C {
                            totals[row][strip] = offsets[strip].mul_add(own, totals[row][strip]);
                        }
                    }
                }
                x = x.add(R);
            }
            strips = each!(strip in C => strips[strip].skip(block_bytes));
        }
        totals
    }
}
