//! Sums of products over tables of offsets, held in registers: the innermost loops of a convolution whose lanes are
//! channels of the result, and of every gradient of a weight.
#![allow(clippy::needless_range_loop, reason = "indexing by constants keeps the sums in registers")]

use crate::cpu::number::Number;
use crate::cpu::prefetch;
use crate::cpu::simd::{Detected, MAX_LANES, Vector, vectorize};

/// Places that each combine the same terms. All offsets count elements.
///
/// Place `p` reads term `t` at `from + sources[p] + terms[t]`, and writes at `to + targets[p]`. The lanes that follow
/// `lanes` in the same row of factors may be read and written too.
#[derive(Clone, Copy)]
pub(super) struct Places<'a> {
    pub(super) from: *const u8,
    pub(super) to: *mut u8,
    pub(super) sources: &'a [usize],
    /// At least as long as `sources`.
    pub(super) targets: &'a [usize],
    pub(super) terms: &'a [usize],
    pub(super) lanes: usize,
}

/// A row of lanes for each term.
#[derive(Clone, Copy)]
pub(super) struct Factors {
    pub(super) start: *const u8,
    pub(super) pitch: usize,
}

/// What a sum is added to.
#[derive(Clone, Copy)]
pub(super) enum Onto {
    Nothing,
    /// What its target holds.
    Target,
    /// A row of lanes that all places share.
    Row(*const u8),
}

impl Places<'_> {
    /// The targets of `N` places from `first` on.
    #[inline(always)]
    fn targets<T, const N: usize>(&self, first: usize) -> [*mut T; N] {
        addresses(self.to.cast(), &self.targets[..self.sources.len()], first)
    }

    /// Sums the products of each term's lanes with its factors, and writes that to the target.
    ///
    /// # Safety
    ///
    /// All that the places and the factors describe must hold `T`, and nothing else may be using the targets.
    #[inline(never)]
    pub(super) unsafe fn lanes_by_lanes<T: Number>(&self, factors: Factors, onto: Onto) {
        // SAFETY: the caller vouches for the memory.
        unsafe {
            // Neighbouring vectors lie in different banks of the cache, so two can be loaded at once.
            vectorize!(T, |zero| match zero.lanes() {
                MAX_LANES => self.lines::<T, _, 9, 1>(zero, factors, onto),
                _ => self.lines::<T, _, 5, 2>(zero, factors, onto),
            })
        }
    }

    #[inline(always)]
    unsafe fn lines<T: Number, V: Vector<T>, const TALL: usize, const WIDE: usize>(
        &self,
        zero: V,
        factors: Factors,
        onto: Onto,
    ) {
        for first in (0..self.sources.len()).step_by(TALL) {
            for lane in (0..self.lanes).step_by(WIDE * V::LANES) {
                let from = addresses::<T, TALL>(
                    self.from.cast::<T>().wrapping_add(lane).cast_mut(),
                    self.sources,
                    first,
                );
                let (mut sums, mut factor) =
                    ([[zero; WIDE]; TALL], factors.start.cast::<T>().wrapping_add(lane));
                // SAFETY: as for `lanes_by_lanes`.
                unsafe {
                    for &term in self.terms {
                        let mut by = [zero; WIDE];
                        for w in 0..WIDE {
                            by[w] = zero.load(factor.add(w * V::LANES), V::LANES);
                        }
                        for r in 0..TALL {
                            for w in 0..WIDE {
                                let lanes = zero.load(from[r].add(term + w * V::LANES), V::LANES);
                                sums[r][w] = lanes.mul_add(by[w], sums[r][w]);
                            }
                        }
                        factor = factor.wrapping_add(factors.pitch);
                    }
                    put(sums, self.targets::<T, TALL>(first), lane, onto);
                }
            }
        }
    }

    /// As [`lanes_by_lanes`](Self::lanes_by_lanes), where a term is one element that all lanes share.
    ///
    /// # Safety
    ///
    /// As for `lanes_by_lanes`, and the lanes must fit a tile of that instruction set.
    #[inline(never)]
    pub(super) unsafe fn elements_by_lanes<T: Number>(&self, isa: Detected, factors: Factors, onto: Onto) {
        // SAFETY: the caller vouches for the memory.
        unsafe { vectorize!(in isa, T, |zero| self.panel::<T, _>(zero, factors, onto)) }
    }

    #[inline(always)]
    unsafe fn panel<T: Number, V: Vector<T>>(&self, zero: V, factors: Factors, onto: Onto) {
        // SAFETY: as for `elements_by_lanes`.
        unsafe {
            match self.lanes.div_ceil(V::LANES) {
                3.. if const { V::TILE >= 4 } => self.tiles::<T, V, 4>(zero, factors, onto),
                2.. => self.tiles::<T, V, 2>(zero, factors, onto),
                _ => self.tiles::<T, V, 1>(zero, factors, onto),
            }
        }
    }

    #[inline(always)]
    unsafe fn tiles<T: Number, V: Vector<T>, const WIDE: usize>(
        &self,
        zero: V,
        factors: Factors,
        onto: Onto,
    ) {
        let mut first = 0;
        while first < self.sources.len() {
            // SAFETY: as for `elements_by_lanes`.
            first += unsafe {
                match self.sources.len() - first {
                    ..=4 | 7 | 8 => self.tile::<T, V, 4, WIDE>(zero, factors, onto, first),
                    _ => self.tile::<T, V, 6, WIDE>(zero, factors, onto, first),
                }
            };
        }
    }

    #[inline(always)]
    unsafe fn tile<T: Number, V: Vector<T>, const TALL: usize, const WIDE: usize>(
        &self,
        zero: V,
        factors: Factors,
        onto: Onto,
        first: usize,
    ) -> usize {
        let from = addresses::<T, TALL>(self.from.cast_mut().cast(), self.sources, first);
        let (mut sums, mut factor) = ([[zero; WIDE]; TALL], factors.start.cast::<T>());
        for to in self.targets::<T, TALL>(first) {
            prefetch::near(to);
        }
        // SAFETY: as for `elements_by_lanes`.
        unsafe {
            for &term in self.terms {
                let mut by = [zero; WIDE];
                for w in 0..WIDE {
                    by[w] = zero.load(factor.add(w * V::LANES), V::LANES);
                }
                for r in 0..TALL {
                    let element = zero.splat(*from[r].add(term));
                    for w in 0..WIDE {
                        sums[r][w] = element.mul_add(by[w], sums[r][w]);
                    }
                }
                factor = factor.wrapping_add(factors.pitch);
            }
            put(sums, self.targets::<T, TALL>(first), 0, onto);
        }
        TALL
    }
}

/// Those at `N` offsets from `first` on. Past the end, the last one repeats.
#[inline(always)]
fn addresses<T, const N: usize>(start: *mut T, offsets: &[usize], first: usize) -> [*mut T; N] {
    let (mut all, rest) = ([start; N], &offsets[first..]);
    if rest.len() >= N {
        for r in 0..N {
            all[r] = start.wrapping_add(rest[r]);
        }
    } else {
        for r in 0..N {
            all[r] = start.wrapping_add(rest[r.min(rest.len() - 1)]);
        }
    }
    all
}

/// Writes each row of sums at its target. All are read before any is written, since a target may repeat.
#[inline(always)]
unsafe fn put<T: Number, V: Vector<T>, const TALL: usize, const WIDE: usize>(
    mut sums: [[V; WIDE]; TALL],
    to: [*mut T; TALL],
    lane: usize,
    onto: Onto,
) {
    // SAFETY: the caller vouches for the targets.
    unsafe {
        match onto {
            Onto::Nothing => {}
            Onto::Target => {
                for r in 0..TALL {
                    for w in 0..WIDE {
                        sums[r][w] = sums[r][w] + sums[r][w].load(to[r].add(lane + w * V::LANES), V::LANES);
                    }
                }
            }
            Onto::Row(row) => {
                for r in 0..TALL {
                    for w in 0..WIDE {
                        sums[r][w] =
                            sums[r][w] + sums[r][w].load(row.cast::<T>().add(lane + w * V::LANES), V::LANES);
                    }
                }
            }
        }
        for r in 0..TALL {
            for w in 0..WIDE {
                sums[r][w].store(to[r].add(lane + w * V::LANES), V::LANES);
            }
        }
    }
}
