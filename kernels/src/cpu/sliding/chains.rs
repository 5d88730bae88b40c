//! The innermost loop of a convolution whose lanes do not mix, such as a depthwise one.
//!
//! Taps that lie as far apart as the cells of a row read the same elements, each for another cell. A chain of such taps
//! loads them once, so that the loop is bound by its multiplications.
#![allow(clippy::needless_range_loop, reason = "indexing by constants keeps the sums in registers")]

use super::cells::Cells;
use super::places::Onto;
use super::tables::{Phase, Table};
use crate::Result;
use crate::cpu::number::Number;
use crate::cpu::prefetch;
use crate::cpu::simd::{Vector, vectorize};

/// The cells of a row whose sums are held together. The last of a row may read this many cells past its end.
pub(super) const ABREAST: usize = 8;
/// The most taps in a chain.
const LONGEST: usize = 4;

/// A loop that the compiler might leave rolled, which would keep the sums in memory.
macro_rules! unrolled {
    ($at:ident in [$($value:literal)*] $body:expr) => {$({
        let $at: usize = $value;
        $body
    })*};
}

/// The taps of each phase, in chains.
pub(super) struct Chains {
    /// For each chain: its least term, the place of that among the phase's taps, and its length.
    chains: Table,
    /// Where each phase's chains end.
    ends: Table,
    /// The places from one tap of a chain to the next.
    link: isize,
}

impl Chains {
    /// For the `phases` of one channel, which have `taps` in all, in a stage whose cells are `step` apart. Taps that
    /// are `link` places apart are the candidates.
    pub(super) fn new<'a>(
        phases: impl ExactSizeIterator<Item = Phase<'a>>,
        taps: usize,
        step: usize,
        link: isize,
    ) -> Result<Self> {
        let (mut chains, mut ends, mut count) = (Table::zeros(3 * taps)?, Table::zeros(phases.len())?, 0);
        for (Phase { terms, .. }, end) in phases.zip(ends.iter_mut()) {
            let next = |at: usize| {
                at.checked_add_signed(link).filter(|&to| terms.get(to) == Some(&(terms[at] + step)))
            };
            let follows = |at: usize| {
                at.checked_add_signed(-link).is_some_and(|from| from < terms.len() && next(from).is_some())
            };
            for mut first in (0..terms.len()).filter(|&at| !follows(at)) {
                let mut left = std::iter::successors(Some(first), |&at| next(at)).count();
                while left > 0 {
                    let len = left.div_ceil(left.div_ceil(LONGEST));
                    chains[3 * count..][..3].copy_from_slice(&[terms[first], first, len]);
                    (first, left, count) =
                        (first.wrapping_add_signed(link * len as isize), left - len, count + 1);
                }
            }
            *end = count;
        }
        Ok(Self { chains, ends, link })
    }

    /// Sums the products of each term's lanes with its weights, and writes that to the cell.
    ///
    /// There are `channels` of the source, `apart` from each other. `weights` has a row of `pitch` for each term.
    ///
    /// # Safety
    ///
    /// All that the arguments describe must hold `T`, and nothing else may be using the cells' results.
    #[inline(never)]
    pub(super) unsafe fn sum<T: Number>(
        &self,
        cells: Cells,
        phase: &Phase<'_>,
        [channels, apart]: [usize; 2],
        (weights, pitch): (*const T, usize),
        onto: Onto,
    ) {
        let start = phase.index.checked_sub(1).map_or(0, |before| self.ends[before]);
        let (chains, _) = self.chains[3 * start..3 * self.ends[phase.index]].as_chunks::<3>();
        let (link, per_channel) = (self.link * pitch as isize, phase.taps.len() * pitch);
        let adds = matches!(onto, Onto::Target);
        let steps = (cells.from_steps[2], link);
        // SAFETY: the caller vouches for the memory.
        unsafe {
            vectorize!(T, |zero| cells.each::<T>(
                ABREAST,
                zero.lanes(),
                #[inline(always)]
                |from, to, [column, lane]| {
                    let start = if let Onto::Row(row) = onto {
                        zero.load(row.cast::<T>().add(lane), zero.lanes())
                    } else {
                        zero
                    };
                    let mut sums = [start; ABREAST];
                    for channel in 0..channels {
                        for &[term, place, len] in chains {
                            let from = from.add(channel * apart + term);
                            let weights = weights.add(channel * per_channel + place * pitch + lane);
                            match len {
                                1 => add_chain::<T, _, 1>(zero, &mut sums, from, weights, steps),
                                2 => add_chain::<T, _, 2>(zero, &mut sums, from, weights, steps),
                                3 => add_chain::<T, _, 3>(zero, &mut sums, from, weights, steps),
                                _ => add_chain::<T, _, LONGEST>(zero, &mut sums, from, weights, steps),
                            }
                        }
                    }
                    let (to, live) = (cells.to.cast::<T>().add(to), cells.size[2] - column);
                    unrolled!(cell in [0 1 2 3 4 5 6 7] if cell < live {
                        let to = to.add(cell * cells.to_steps[2]);
                        let sum = if adds { sums[cell] + zero.load(to, zero.lanes()) } else { sums[cell] };
                        sum.store(to, zero.lanes());
                        prefetch::near(to.wrapping_add(cells.to_steps[1]));
                    });
                },
            ))
        }
    }
}

#[inline(always)]
unsafe fn add_chain<T: Number, V: Vector<T>, const LEN: usize>(
    zero: V,
    sums: &mut [V; ABREAST],
    from: *const T,
    weights: *const T,
    (step, link): (usize, isize),
) {
    // SAFETY: as for `Chains::sum`.
    unsafe {
        let mut by = [zero; LEN];
        for tap in 0..LEN {
            by[tap] = zero.load(weights.offset(tap as isize * link), V::LANES);
        }
        unrolled!(at in [0 1 2 3 4 5 6 7 8 9 10] if at < ABREAST + LEN - 1 {
            let element = zero.load(from.add(at * step), V::LANES);
            for tap in 0..LEN {
                if let Some(sum) = sums.get_mut(at.wrapping_sub(tap)) {
                    *sum = element.mul_add(by[tap], *sum);
                }
            }
        });
    }
}
