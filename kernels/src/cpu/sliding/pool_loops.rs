//! The innermost loops of pooling. A tap's place in its window is held as a float, to share the values' lanes.
#![allow(clippy::needless_range_loop, reason = "indexing by constants keeps the lines in registers")]

use super::cells::Cells;
use crate::cpu::number::Number;
use crate::cpu::simd::{MAX_LANES, vectorize};

/// The most vectors that go through the terms together.
const WIDE: usize = 2;

/// How many neighbouring vectors go through the terms together.
#[inline(always)]
fn wide(lanes: usize) -> usize {
    WIDE.min(MAX_LANES / lanes)
}

impl Cells {
    /// The sum of the terms, over `count`. Unless that `divides`, it is multiplied by the reciprocal.
    ///
    /// # Safety
    ///
    /// All that the cells and their terms describe must hold `T`, and nothing else may be using their results.
    #[inline(never)]
    pub(super) unsafe fn means<T: Number>(self, terms: &[usize], count: usize, divides: bool) {
        let by = T::of(if divides { count as f64 } else { (count as f64).recip() });
        // SAFETY: the caller vouches for the memory.
        unsafe {
            vectorize!(T, |zero| {
                let (n, wide, by) = (zero.lanes(), wide(zero.lanes()), zero.splat(by));
                self.each::<T>(
                    1,
                    wide * n,
                    #[inline(always)]
                    |from, to, _| {
                        let mut sums = [zero; WIDE];
                        for &term in terms {
                            for w in 0..wide {
                                sums[w] = sums[w] + zero.load(from.add(term + w * n), n);
                            }
                        }
                        for w in 0..wide {
                            let mean = if divides { sums[w] / by } else { sums[w] * by };
                            mean.store(self.to.cast::<T>().add(to + w * n), n);
                        }
                    },
                )
            })
        }
    }

    /// The greatest term, or NaN. The number of the first term that has it goes to the same place in `taps`.
    ///
    /// # Safety
    ///
    /// As for [`means`](Self::means).
    #[inline(never)]
    pub(super) unsafe fn maxima<T: Number>(self, terms: &[usize], taps: Option<*mut T>) {
        let (&first, rest) = terms.split_first().expect("a window has a tap");
        // SAFETY: the caller vouches for the memory.
        unsafe {
            vectorize!(T, |zero| {
                let (n, wide, one) = (zero.lanes(), wide(zero.lanes()), zero.splat(T::ONE));
                self.each::<T>(
                    1,
                    wide * n,
                    #[inline(always)]
                    |from, to, _| {
                        let (mut best, mut chosen, mut tap) = ([zero; WIDE], [zero; WIDE], zero);
                        for w in 0..wide {
                            best[w] = zero.load(from.add(first + w * n), n);
                        }
                        if let Some(taps) = taps {
                            for &term in rest {
                                tap = tap + one;
                                for w in 0..wide {
                                    // A number gives way to a greater one or to NaN, and NaN to nothing.
                                    let (old, x) = (best[w], zero.load(from.add(term + w * n), n));
                                    best[w] = x.maximum(old);
                                    chosen[w] =
                                        old.if_equal(old, old.if_equal(best[w], chosen[w], tap), chosen[w]);
                                }
                            }
                            for w in 0..wide {
                                chosen[w].store(taps.add(to + w * n), n);
                            }
                        } else {
                            for &term in rest {
                                for w in 0..wide {
                                    best[w] = zero.load(from.add(term + w * n), n).maximum(best[w]);
                                }
                            }
                        }
                        for w in 0..wide {
                            best[w].store(self.to.cast::<T>().add(to + w * n), n);
                        }
                    },
                )
            })
        }
    }

    /// The greatest term, of whole numbers.
    ///
    /// # Safety
    ///
    /// As for [`means`](Self::means).
    #[inline(never)]
    pub(super) unsafe fn whole_maxima<E: Copy + Ord>(self, terms: &[usize]) {
        let (&first, rest) = terms.split_first().expect("a window has a tap");
        // SAFETY: the caller vouches for the memory.
        unsafe {
            vectorize!(f32, |_zero| self.each::<E>(
                1,
                MAX_LANES,
                #[inline(always)]
                |from, to, _| {
                    let mut best = from.add(first).cast::<[E; MAX_LANES]>().read();
                    for &term in rest {
                        let next = from.add(term).cast::<[E; MAX_LANES]>().read();
                        for i in 0..MAX_LANES {
                            best[i] = best[i].max(next[i]);
                        }
                    }
                    self.to.cast::<E>().add(to).cast::<[E; MAX_LANES]>().write(best);
                },
            ))
        }
    }

    /// The sum of the terms whose own entry in `taps` is the one at the same place in `chosen`.
    ///
    /// # Safety
    ///
    /// As for [`means`](Self::means).
    #[inline(never)]
    pub(super) unsafe fn sums_of_chosen<T: Number>(self, terms: &[usize], taps: &[usize], chosen: *const T) {
        // SAFETY: the caller vouches for the memory.
        unsafe {
            vectorize!(T, |zero| {
                let (n, wide) = (zero.lanes(), wide(zero.lanes()));
                self.each::<T>(
                    1,
                    wide * n,
                    #[inline(always)]
                    |from, to, _| {
                        let (mut sums, chosen) =
                            ([zero; WIDE], chosen.offset(from.offset_from(self.from.cast())));
                        for (&term, &tap) in terms.iter().zip(taps) {
                            let tap = zero.splat(T::of(f64::from(tap as i32)));
                            for w in 0..wide {
                                let value = zero.load(from.add(term + w * n), n);
                                sums[w] = sums[w]
                                    + zero.load(chosen.add(term + w * n), n).if_equal(tap, value, zero);
                            }
                        }
                        for w in 0..wide {
                            sums[w].store(self.to.cast::<T>().add(to + w * n), n);
                        }
                    },
                )
            })
        }
    }
}
