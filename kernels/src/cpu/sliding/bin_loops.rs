//! The innermost loops of pooling over bins.
#![allow(clippy::needless_range_loop, reason = "indexing by constants keeps the lanes in registers")]

use super::frame::offset;
use crate::cpu::number::Number;
use crate::cpu::simd::vectorize;

/// With one lane, this many neighbours in a row are taken together.
const RUN: usize = 16;

/// What one position of the result reads along an axis, and its factor of the divisor of a mean.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Span {
    pub(super) start: usize,
    pub(super) end: usize,
    pub(super) divisor: usize,
}

/// The boxes that a tile reads: one for each choice of a span along the planes, the rows and the columns. Each position
/// holds `LANES` neighbouring elements.
///
/// Each loop needs all of the boxes to be valid, and fills one row-major result for each.
#[derive(Clone, Copy)]
pub(super) struct Boxes<'a, T, const LANES: usize> {
    pub(super) from: *mut T,
    pub(super) steps: [usize; 3],
    pub(super) spans: [&'a [Span]; 3],
}

impl<T: Number + PartialOrd, const LANES: usize> Boxes<'_, T, LANES> {
    #[inline(always)]
    unsafe fn read(self, at: [usize; 3]) -> [T; LANES] {
        // SAFETY: the caller vouches for the position.
        unsafe { self.from.add(offset(at, self.steps)).cast::<[T; LANES]>().read() }
    }

    /// The whole runs with which a row of a box starts, if they are slices of one image.
    #[inline(always)]
    unsafe fn runs(&self, plane: usize, row: usize, columns: Span) -> &[[T; RUN]] {
        let count = if LANES == 1 && self.steps[2] == 1 { (columns.end - columns.start) / RUN } else { 0 };
        let first = self.from.wrapping_add(offset([plane, row, columns.start], self.steps));
        // SAFETY: the caller vouches for the row.
        unsafe { std::slice::from_raw_parts(first.cast(), count) }
    }

    #[inline(always)]
    unsafe fn fill<R>(self, mut to: *mut R, result: impl Fn([Span; 3]) -> R) {
        for &planes in self.spans[0] {
            for &rows in self.spans[1] {
                for &columns in self.spans[2] {
                    // SAFETY: the caller vouches for the results.
                    unsafe {
                        to.write(result([planes, rows, columns]));
                        to = to.add(1);
                    }
                }
            }
        }
    }

    /// Each row is summed by itself, so that it need not wait for the one before.
    #[inline(always)]
    unsafe fn sum(self, [planes, rows, columns]: [Span; 3]) -> [T; LANES] {
        let plus = |mut a: [T; LANES], b: [T; LANES]| {
            for lane in 0..LANES {
                a[lane] = a[lane].plus(b[lane]);
            }
            a
        };
        let mut total = [T::ZERO; LANES];
        for plane in planes.start..planes.end {
            for row in rows.start..rows.end {
                // SAFETY: the caller vouches for the box.
                let (mut sum, runs) = ([T::ZERO; LANES], unsafe { self.runs(plane, row, columns) });
                if !runs.is_empty() {
                    let mut sums = [T::ZERO; RUN];
                    for run in runs {
                        for at in 0..RUN {
                            sums[at] = sums[at].plus(run[at]);
                        }
                    }
                    sum[0] = sums.into_iter().fold(T::ZERO, T::plus);
                }
                for column in columns.start + runs.len() * RUN..columns.end {
                    // SAFETY: likewise.
                    sum = plus(sum, unsafe { self.read([plane, row, column]) });
                }
                total = plus(total, sum);
            }
        }
        total
    }

    #[inline(always)]
    fn over(mut lanes: [T; LANES], divisor: T) -> [T; LANES] {
        for lane in 0..LANES {
            lanes[lane] = lanes[lane].over(divisor);
        }
        lanes
    }

    /// The greatest element or NaN, and the `place` of the first that has it.
    #[inline(always)]
    #[allow(clippy::eq_op, clippy::neg_cmp_op_on_partial_ord, reason = "these notice NaN")]
    unsafe fn maximum(
        self,
        spans: [Span; 3],
        place: impl Fn([usize; 3]) -> i32,
    ) -> ([T; LANES], [i32; LANES]) {
        let ([planes, rows, columns], first) = (spans, [spans[0].start, spans[1].start, spans[2].start]);
        // SAFETY: the caller vouches for the box, which is not empty.
        let (mut best, mut chosen) = (unsafe { self.read(first) }, [place(first); LANES]);
        for plane in planes.start..planes.end {
            for row in rows.start..rows.end {
                // SAFETY: likewise.
                let runs = unsafe { self.runs(plane, row, columns) };
                let mut start = columns.start;
                for at in 0..=runs.len() {
                    // Few runs have anything greater than what came before them.
                    let end = if at < runs.len() { start + RUN } else { columns.end };
                    if runs.get(at).is_none_or(|run| run.iter().fold(false, |any, &x| any | !(x <= best[0])))
                    {
                        for column in start..end {
                            // SAFETY: likewise.
                            let next = unsafe { self.read([plane, row, column]) };
                            let here = place([plane, row, column]);
                            for lane in 0..LANES {
                                let wins = !(next[lane] <= best[lane]) & (best[lane] == best[lane]);
                                best[lane] = if wins { next[lane] } else { best[lane] };
                                chosen[lane] = if wins { here } else { chosen[lane] };
                            }
                        }
                    }
                    start = end;
                }
            }
        }
        (best, chosen)
    }

    #[inline(never)]
    pub(super) unsafe fn means(self, to: *mut [T; LANES]) {
        // SAFETY: the caller vouches for the memory.
        unsafe {
            vectorize!(T, |_zero| self.fill(
                to,
                #[inline(always)]
                |spans @ [planes, rows, columns]| {
                    let divisor = (planes.divisor * rows.divisor * columns.divisor) as i32;
                    Self::over(self.sum(spans), T::of(f64::from(divisor)))
                },
            ))
        }
    }

    /// Divides each position of the source, which must be a stage, by the product of its axes' `divisors`.
    #[inline(never)]
    pub(super) unsafe fn divide(self, divisors: [&[T]; 3]) {
        // SAFETY: the caller vouches for the memory.
        unsafe {
            vectorize!(T, |_zero| {
                let mut at = self.from.cast::<[T; LANES]>();
                for &plane in divisors[0] {
                    for &row in divisors[1] {
                        for &column in divisors[2] {
                            at.write(Self::over(at.read(), plane.times(row).times(column)));
                            at = at.add(1);
                        }
                    }
                }
            })
        }
    }

    /// Neighbours often have the same box here, whose sum is then copied.
    #[inline(never)]
    pub(super) unsafe fn sums(self, mut to: *mut [T; LANES]) {
        let width = self.spans[2].len();
        // SAFETY: the caller vouches for the memory.
        unsafe {
            vectorize!(T, |_zero| for &planes in self.spans[0] {
                for (at, &rows) in self.spans[1].iter().enumerate() {
                    if at > 0 && self.spans[1][at - 1] == rows {
                        to.copy_from_nonoverlapping(to.sub(width), width);
                    } else {
                        let (mut last, mut sum) = ((0, 0), [T::ZERO; LANES]);
                        for (at, &columns) in self.spans[2].iter().enumerate() {
                            if last != (columns.start, columns.end) {
                                (last, sum) =
                                    ((columns.start, columns.end), self.sum([planes, rows, columns]));
                            }
                            to.add(at).write(sum);
                        }
                    }
                    to = to.add(width);
                }
            })
        }
    }

    #[inline(never)]
    pub(super) unsafe fn maxima(self, to: *mut [T; LANES]) {
        // SAFETY: the caller vouches for the memory.
        unsafe {
            vectorize!(T, |_zero| self.fill(
                to,
                #[inline(always)]
                |spans| self.maximum(spans, |_| 0).0,
            ))
        }
    }

    /// The boxes count from `origin` in images of this `size`.
    #[inline(never)]
    pub(super) unsafe fn positions_of_maxima(
        self,
        to: *mut [i32; LANES],
        origin: [usize; 3],
        size: [usize; 3],
    ) {
        let steps = [size[1] * size[2], size[2], 1];
        let first = offset(origin, steps);
        // SAFETY: the caller vouches for the memory.
        unsafe {
            vectorize!(T, |_zero| self.fill(
                to,
                #[inline(always)]
                |spans| self.maximum(spans, |at| (first + offset(at, steps)) as i32).1,
            ))
        }
    }
}
