//! Products with weights of a floating-point type.

#![allow(clippy::needless_range_loop, reason = "indexing by constants keeps the sums in registers")]

use std::marker::PhantomData;
use std::ops::Range;

use super::words::each;
use super::{AHEAD, Ahead, Strip, Task};
use crate::Result;
use crate::cpu::prefetch::{self, LINE};
use crate::cpu::simd::{Detected, Floats, Stored, vectorize};
use crate::packing::PANEL;

/// Multiplications per unit of work.
pub(super) const RATE: usize = 16;
/// The rows of a tile.
pub(super) const ROWS: usize = 6;
/// The most terms that a tile takes before the next tile's turn, so that its weights stay in the second-level cache.
const DEPTH: usize = 1024;
/// The terms between two requests for weights.
const RUN: usize = 16;

/// How a tile's sums take their next terms. Each function needs the terms to exist.
pub(super) trait Terms<V> {
    /// How many at once.
    const STEP: usize;
    type Activation;

    unsafe fn weights(zero: V, strip: Strip, term: usize) -> V;
    unsafe fn activations(zero: V, from: *const Self::Activation) -> V;
    unsafe fn add(total: V, weights: V, activations: V) -> V;
}

/// One at a time, with activations of `f32` and weights that are widened in registers.
struct Widened<E>(PhantomData<E>);

impl<E: Stored, V: Floats> Terms<V> for Widened<E> {
    const STEP: usize = 1;
    type Activation = f32;

    #[inline(always)]
    unsafe fn weights(zero: V, strip: Strip, term: usize) -> V {
        // SAFETY: the caller vouches for the term.
        unsafe { E::load(zero, strip.fields(term * size_of::<E>()), V::LANES) }
    }

    #[inline(always)]
    unsafe fn activations(zero: V, from: *const f32) -> V {
        // SAFETY: likewise.
        zero.splat(unsafe { *from })
    }

    #[inline(always)]
    unsafe fn add(total: V, weights: V, activations: V) -> V {
        weights.mul_add(activations, total)
    }
}

pub(super) fn multiply<E: Stored>(task: &Task<'_>) -> Result<()> {
    let detected = Detected::current();
    // SAFETY: the operands are valid, and no other part has these elements of the result.
    unsafe {
        if task.m == 1 {
            return task.share([1, PANEL], RATE, &|_, columns| {
                vectorize!(in detected, f32, |zero| match zero.lanes() {
                    16 => one_row::<E, _, 1, 8>(zero, task, columns),
                    8 => one_row::<E, _, 2, 4>(zero, task, columns),
                    _ => one_row::<E, _, 4, 2>(zero, task, columns),
                });
            });
        }
        let is_wide = vectorize!(in detected, f32, |zero| zero.lanes() == 16);
        task.share([ROWS, if is_wide { 4 * PANEL } else { PANEL }], RATE, &|rows, columns| {
            vectorize!(in detected, f32, |zero| if zero.lanes() == 16 || cfg!(target_arch = "aarch64") {
                part::<Widened<E>, _, ROWS, 4>(zero, task, rows, columns);
            } else {
                part::<Widened<E>, _, ROWS, 2>(zero, task, rows, columns);
            });
        })
    }
}

/// A part of a result of one row, a panel of `C` strips at a time. Each sum has `S` strands, since one would wait for
/// its last step for longer than the weights take to come.
#[inline(always)]
unsafe fn one_row<E: Stored, V: Floats, const C: usize, const S: usize>(
    zero: V,
    task: &Task<'_>,
    columns: Range<usize>,
) {
    let (k, x) = (task.weights.columns, task.x.first().cast::<f32>());
    for column in columns.step_by(PANEL) {
        let (strips, mut totals) = (task.strips::<C>(column, V::LANES), [[zero; C]; S]);
        // SAFETY: the caller vouches for the operands, and only elements of the result are written.
        unsafe {
            macro_rules! add {
                ($strand:expr, $term:expr) => {
                    for strip in 0..C {
                        let weights = <Widened<E>>::weights(zero, strips[strip], $term);
                        totals[$strand][strip] =
                            weights.mul_add(zero.splat(*x.add($term)), totals[$strand][strip]);
                    }
                };
            }
            for round in 0..k / S {
                for strand in 0..S {
                    if (strand * PANEL * size_of::<E>()).is_multiple_of(LINE) {
                        prefetch::near(
                            strips[0]
                                .fields::<E>((round * S + strand) * size_of::<E>())
                                .wrapping_byte_add(AHEAD),
                        );
                    }
                    add!(strand, round * S + strand);
                }
            }
            for term in k - k % S..k {
                add!(0, term);
            }
            for strip in 0..C {
                let (mut total, (to, room)) = (zero, task.result(0, column + strip * V::LANES));
                for strand in 0..S {
                    total = total + totals[strand][strip];
                }
                if room > 0 {
                    total.store(to, room);
                }
            }
        }
    }
}

/// A part of the result, in tiles of `R` rows and `C` strips. The terms must be a whole number of steps.
#[inline(always)]
pub(super) unsafe fn part<T: Terms<V>, V: Floats, const R: usize, const C: usize>(
    zero: V,
    task: &Task<'_>,
    rows: Range<usize>,
    columns: Range<usize>,
) {
    let (k, tiles) = (task.weights.columns, rows.len().div_ceil(R));
    let depth = if tiles == 1 { k } else { k.div_ceil(k.div_ceil(DEPTH * T::STEP)).next_multiple_of(RUN) };
    let x = task.x.first().cast::<T::Activation>();
    for column in columns.step_by(C * V::LANES) {
        let strips = task.strips::<C>(column, V::LANES);
        let bytes = task.panel_bytes * (C * V::LANES).div_ceil(PANEL);
        for (pass, first) in (0..k).step_by(depth).enumerate() {
            let end = k.min(first + depth);
            for tile in 0..tiles {
                let (top, turns) = (rows.start + tile * R, [pass * tiles + tile, k.div_ceil(depth) * tiles]);
                let mut ahead = Ahead::of(strips[0].at, bytes, turns, depth.div_ceil(RUN));
                // SAFETY: the caller vouches for the operands. Rows past the last repeat it, and are not written.
                unsafe {
                    let (x, mut totals) =
                        (each!(row in R => x.add((top + row).min(rows.end - 1) * k)), [[zero; C]; R]);
                    macro_rules! each_result {
                        (|$total:ident, $at:ident, $room:ident| $body:expr) => {
                            for row in 0..R {
                                for strip in 0..C {
                                    let ($at, $room) = task.result(top + row, column + strip * V::LANES);
                                    if top + row < rows.end && $room > 0 {
                                        let $total = &mut totals[row][strip];
                                        $body;
                                    }
                                }
                            }
                        };
                    }
                    if first > 0 {
                        each_result!(|total, at, room| *total = zero.load(at, room));
                    }
                    for run in (first..end).step_by(RUN) {
                        ahead.stop();
                        for step in 0..RUN.min(end - run) / T::STEP {
                            let term = run + step * T::STEP;
                            let weights = each!(strip in C => T::weights(zero, strips[strip], term));
                            for row in 0..R {
                                let x = T::activations(zero, x[row].add(term));
                                for strip in 0..C {
                                    totals[row][strip] = T::add(totals[row][strip], weights[strip], x);
                                }
                            }
                        }
                    }
                    each_result!(|total, at, room| total.store(at, room));
                }
            }
        }
    }
}
