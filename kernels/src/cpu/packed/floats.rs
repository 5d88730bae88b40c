//! Products with weights of a floating-point type. Each sum takes its terms in order.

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
    type Weight;
    type Activation;

    unsafe fn weights(zero: V, strip: Strip, term: usize) -> V;
    unsafe fn activations(zero: V, from: *const Self::Activation) -> V;
    unsafe fn add(total: V, weights: V, activations: V) -> V;
}

/// One at a time, with activations of `f32` and weights that are widened in registers.
struct Widened<E>(PhantomData<E>);

impl<E: Stored, V: Floats> Terms<V> for Widened<E> {
    const STEP: usize = 1;
    type Weight = E;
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
            return task.share([1, PANEL], RATE, &|rows, columns| {
                vectorize!(in detected, f32, |zero| match zero.lanes() {
                    16 => part::<Widened<E>, _, 1, 1>(zero, task, rows, columns),
                    8 => part::<Widened<E>, _, 1, 2>(zero, task, rows, columns),
                    _ => part::<Widened<E>, _, 1, 4>(zero, task, rows, columns),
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
    let (x, line_bytes) = (task.x.first().cast::<T::Activation>(), PANEL * size_of::<T::Weight>());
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
                        if R == 1 {
                            let next = strips[0].at.wrapping_add(AHEAD + run * line_bytes);
                            (0..RUN * line_bytes / LINE)
                                .for_each(|line| prefetch::near(next.wrapping_add(line * LINE)));
                        } else {
                            ahead.stop();
                        }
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
