//! Products with weights of a floating-point type, which are widened in registers. Each sum takes its terms in order.

#![allow(clippy::needless_range_loop, reason = "indexing by constants keeps the sums in registers")]

use std::ops::Range;

use super::words::each;
use super::{AHEAD, Ahead, Task};
use crate::Result;
use crate::cpu::prefetch::{self, LINE};
use crate::cpu::simd::{Detected, Floats, Stored, vectorize};
use crate::packing::PANEL;

/// Multiplications per unit of work.
const RATE: usize = 16;
/// The rows of a tile.
const ROWS: usize = 6;
/// The most terms that a tile takes before the next tile's turn, so that its weights stay in the second-level cache.
const DEPTH: usize = 1024;
/// The terms between two requests for weights.
const RUN: usize = 16;

pub(super) fn multiply<E: Stored>(task: &Task<'_>) -> Result<()> {
    let detected = Detected::current();
    // SAFETY: the operands are valid, and no other part has these elements of the result.
    unsafe {
        if task.m == 1 {
            return task.share([1, PANEL], RATE, &|rows, columns| {
                vectorize!(in detected, f32, |zero| match zero.lanes() {
                    16 => part::<E, _, 1, 1>(zero, task, rows, columns),
                    8 => part::<E, _, 1, 2>(zero, task, rows, columns),
                    _ => part::<E, _, 1, 4>(zero, task, rows, columns),
                });
            });
        }
        let is_wide = vectorize!(in detected, f32, |zero| zero.lanes() == 16);
        task.share([ROWS, if is_wide { 4 * PANEL } else { PANEL }], RATE, &|rows, columns| {
            vectorize!(in detected, f32, |zero| if zero.lanes() == 16 || cfg!(target_arch = "aarch64") {
                part::<E, _, ROWS, 4>(zero, task, rows, columns);
            } else {
                part::<E, _, ROWS, 2>(zero, task, rows, columns);
            });
        })
    }
}

/// A part of the result, in tiles of `R` rows and `C` strips.
#[inline(always)]
unsafe fn part<E: Stored, V: Floats, const R: usize, const C: usize>(
    zero: V,
    task: &Task<'_>,
    rows: Range<usize>,
    columns: Range<usize>,
) {
    let (k, tiles) = (task.weights.columns, rows.len().div_ceil(R));
    let depth = if tiles == 1 { k } else { k.div_ceil(k.div_ceil(DEPTH)) };
    for column in columns.step_by(C * V::LANES) {
        let strips = task.strips::<C>(column, V::LANES);
        let bytes = task.panel_bytes * (C * V::LANES).div_ceil(PANEL);
        for (pass, first) in (0..k).step_by(depth).enumerate() {
            let end = k.min(first + depth);
            for tile in 0..tiles {
                let turns = [pass * tiles + tile, k.div_ceil(depth) * tiles];
                let (mut ahead, top) = (Ahead::of(strips[0].at, bytes, turns, depth.div_ceil(RUN)), rows.start + tile * R);
                // SAFETY: the caller vouches for the operands. Rows past the last repeat it, and are not written.
                unsafe {
                    let x = each!(row in R => task.x.first().cast::<f32>().add((top + row).min(rows.end - 1) * k));
                    let mut totals = [[zero; C]; R];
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
                        if R > 1 {
                            ahead.stop();
                        }
                        for term in run..end.min(run + RUN) {
                            let from = each!(strip in C => strips[strip].fields::<E>(term * size_of::<E>()));
                            if R == 1 && (term * PANEL * size_of::<E>()).is_multiple_of(LINE) {
                                prefetch::near(from[0].wrapping_byte_add(AHEAD));
                            }
                            let weights = each!(strip in C => E::load(zero, from[strip], V::LANES));
                            for row in 0..R {
                                let x = zero.splat(*x[row].add(term));
                                for strip in 0..C {
                                    totals[row][strip] = weights[strip].mul_add(x, totals[row][strip]);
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
