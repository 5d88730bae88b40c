//! Each group is one run of memory, which one thread reads twice while it is in cache.

use std::ops::Range;

use super::pieces::{Pieces, records};
use super::{Affine, Backward, Moments, Statistics, Sums, Task, parts};
use crate::cpu::number::Real;
use crate::cpu::parallel::split;
use crate::cpu::rows::sum_over;
use crate::cpu::simd::{Four, vectorize};
use crate::cpu::{prefetch, with_wide_vectors};
use crate::{Array, DType, Place, Result};

/// A piece of this many elements stays in the first-level cache.
const PIECE: usize = 2048;
/// Half precision is converted once for both passes, if a group has at most this many elements.
const KEPT: usize = 1 << 14;

/// The pieces of a run of `len` elements, counted from its start.
fn pieces(len: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len).step_by(PIECE).map(move |start| start..len.min(start + PIECE))
}

fn moved(piece: &Range<usize>, by: usize) -> Range<usize> {
    piece.start + by..piece.end + by
}

/// Each channel of the group that a piece meets, with its part of the piece.
#[inline(always)]
fn channels_in(piece: &Range<usize>, positions: usize) -> impl Iterator<Item = (usize, Range<usize>)> {
    let Range { start, end } = *piece;
    let part = move |member: usize| {
        (member * positions).max(start) - start..((member + 1) * positions).min(end) - start
    };
    (start / positions..end.div_ceil(positions)).map(move |member| (member, part(member)))
}

/// Deviations are counted from an element, which is exact for elements that are close.
pub(super) fn moments<T: Real>(values: &[T]) -> Moments {
    let (from, len, origin) = (values.as_ptr(), values.len(), values[0]);
    // SAFETY: every load is within the slice.
    unsafe {
        vectorize!(T, |zero| {
            let sum = sum_over!(T, zero, len, |at, n| zero.splat(origin).load(from.add(at), n)
                - zero.splat(origin));
            let mean = sum.over(T::of(len as f64));
            let squares = sum_over!(T, zero, len, |at, n| {
                prefetch::run(from.wrapping_add(at + len), zero.lanes());
                let deviation =
                    (zero.load(from.add(at), n) - zero.splat(origin) - zero.splat(mean)).first(n, zero);
                deviation * deviation
            });
            Moments { count: len as f64, mean: origin.to_f64() + mean.to_f64(), squares: squares.to_f64() }
        })
    }
}

/// # Safety
///
/// Nothing else may be using `out` or `statistics`.
pub(super) unsafe fn normalize<T: Real>(task: &Task<'_>, out: &Array, statistics: &Array) -> Result<()> {
    let (count, len) = (task.x.layout().count(), task.members() * task.positions);
    split(count / len, count.saturating_mul(3), |runs| {
        let (mut x, mut out) = (Pieces::<T>::new(task.x, len.min(KEPT))?, Pieces::<T>::new(out, PIECE)?);
        // SAFETY: no other thread has these runs.
        let statistics = unsafe { records::<Statistics>(statistics, runs.clone()) };
        for (run, statistics) in runs.zip(statistics) {
            if len <= KEPT {
                x.read(moved(&(0..len), run * len));
            }
            let each = pieces(len).map(|piece| moments(x.read(moved(&piece, run * len))));
            *statistics = task.statistics(each.reduce(Moments::merged).expect("a group is not empty"));
            let first = run % task.groups * task.members();
            for piece in pieces(len) {
                let x = x.read(moved(&piece, run * len));
                let fill = |out: &mut [T]| {
                    with_wide_vectors(
                        #[inline(always)]
                        || {
                            for (member, part) in channels_in(&piece, task.positions) {
                                let Affine::<T> { centre, factor, shift } =
                                    task.affine(*statistics, first + member);
                                for (y, x) in out[part.clone()].iter_mut().zip(&x[part]) {
                                    *y = x.minus(centre).times(factor).plus(shift);
                                }
                            }
                        },
                    );
                };
                // SAFETY: as above.
                unsafe { out.write(moved(&piece, run * len), fill) };
            }
        }
        Ok(())
    })
}

/// Adds the terms of one piece to the sums of its channels.
fn add_sums<T: Real>(
    sums: &mut [Sums],
    [x, upstream]: [&[T]; 2],
    piece: &Range<usize>,
    positions: usize,
    centre: T,
) {
    // SAFETY: every load is within the slices.
    unsafe {
        vectorize!(T, |zero| for (member, part) in channels_in(piece, positions) {
            let (x, upstream, len) = (x[part.clone()].as_ptr(), upstream[part.clone()].as_ptr(), part.len());
            let weighted = sum_over!(T, zero, len, |at, n| {
                prefetch::run(x.wrapping_add(at + PIECE / 4), zero.lanes());
                prefetch::run(upstream.wrapping_add(at + PIECE / 4), zero.lanes());
                zero.load(upstream.add(at), n) * (zero.load(x.add(at), n) - zero.splat(centre))
            });
            let plain = sum_over!(T, zero, len, |at, n| zero.load(upstream.add(at), n));
            sums[member] = [sums[member][0] + plain.to_f64(), sums[member][1] + weighted.to_f64()];
        })
    }
}

/// Returns the [`Sums`] of each sample's channels.
///
/// # Safety
///
/// Nothing else may be using `out`.
pub(super) unsafe fn gradients<T: Real>(
    task: &Task<'_>,
    out: &Array,
    statistics: &[Statistics],
    upstream: &Array,
) -> Result<Array> {
    let (members, len) = (task.members(), task.members() * task.positions);
    let all = Array::allocate(&[statistics.len(), members, 2], DType::F64, Place::Cpu)?;
    split(statistics.len(), task.x.layout().count().saturating_mul(5), |runs| {
        let new = |array| Pieces::<T>::new(array, len.min(KEPT));
        let (mut x, mut upstream, mut out) = (new(task.x)?, new(upstream)?, new(out)?);
        for run in runs {
            // SAFETY: no other thread has this run.
            let sums = unsafe { records::<Sums>(&all, run * members..(run + 1) * members) };
            sums.fill([0.0; 2]);
            if len <= KEPT {
                x.read(moved(&(0..len), run * len));
                upstream.read(moved(&(0..len), run * len));
            }
            for piece in pieces(len) {
                let both = [x.read(moved(&piece, run * len)), upstream.read(moved(&piece, run * len))];
                add_sums(sums, both, &piece, task.positions, parts(statistics[run][0]).0);
            }
            let (group, gains) = (run % task.groups, &task.gain[run % task.groups * members..]);
            let Backward::<T> { centre, scale, tilt, shift } = task.backward(statistics[run], group, sums);
            for piece in pieces(len) {
                let (x, upstream) =
                    (x.read(moved(&piece, run * len)), upstream.read(moved(&piece, run * len)));
                let fill = |out: &mut [T]| {
                    with_wide_vectors(
                        #[inline(always)]
                        || {
                            for (member, part) in channels_in(&piece, task.positions) {
                                let factor = T::of(statistics[run][1] * gains[member]);
                                let inputs = x[part.clone()].iter().zip(&upstream[part.clone()]);
                                for (share, (x, upstream)) in out[part].iter_mut().zip(inputs) {
                                    let unit = x.minus(centre).times(scale);
                                    *share = upstream.times(factor).plus(unit.times(tilt).plus(shift));
                                }
                            }
                        },
                    );
                };
                // SAFETY: as above.
                unsafe { out.write(moved(&piece, run * len), fill) };
            }
        }
        Ok(())
    })?;
    Ok(all)
}
