//! The positions that sort a line.
//!
//! Each position is packed into one integer under as much of its key as fits. Sorting those is stable, and can be done
//! in the output itself.

use std::ops::{Range, RangeInclusive};
use std::slice::from_raw_parts_mut;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::insertion;
use super::keys::{Order, unsigned};
use super::radix::{self, FEW, for_ties};
use crate::cpu::ahead::reading_ahead;
use crate::cpu::grid::Grid;
use crate::cpu::lines::Slices;
use crate::cpu::parallel::{split, threads_for};
use crate::cpu::simd::vectorize;
use crate::pool::Scratch;
use crate::{Array, DType, Result};

/// The work for one element.
const COST: usize = 40;
/// A longer line is first dealt into buckets, which fit in a cache and which threads can share.
const LONG: usize = 1 << 14;

/// Writes the keys from some position on. It may be asked for each several times.
pub(in crate::cpu) type Keys<'a> = &'a (dyn Fn(usize, &mut [u64]) + Sync);

/// What is known of the keys beforehand.
#[derive(Clone, Copy)]
pub(in crate::cpu) enum Spread {
    Unknown,
    /// They are the keys of single bytes.
    Bytes,
    /// They are uniform samples of this many bits.
    Evenly(u32),
}

pub(crate) fn argsort(out: &mut Array, x: &Array, axis: usize, descending: bool) -> Result<()> {
    let (order, len) = (Order::new(x.dtype(), descending), x.dims()[axis]);
    if let Some(done) = insertion::first_positions(out, x, axis, order) {
        return done;
    }
    let spread = if order.size == 1 { Spread::Bytes } else { Spread::Unknown };
    let slices = Slices { types: [DType::I64, x.dtype(), x.dtype()], cost: COST, abreast: 1 };
    slices.run(out, &[x], axis, &|[to, from, _], count| {
        // SAFETY: the rows are slices of this length, and the output's are this call's alone.
        (0..count).try_for_each(|row| unsafe {
            let keys = |start: usize, keys: &mut [u64]| order.write_keys(from.at(row, start).start, keys);
            sort_positions(from_raw_parts_mut(to.row_start(row), len), &keys, spread)
        })
    })
}

/// Fills `out`, which is not empty, with the positions in the order of their keys.
pub(in crate::cpu) fn sort_positions(out: &mut [u64], keys: Keys<'_>, spread: Spread) -> Result<()> {
    // The top bits of other keys, such as a float's, may tell few of them apart.
    let (bounds, margin) = match spread {
        Spread::Unknown => (None, 12),
        Spread::Bytes => (Some(unsigned(i8::MIN)..=unsigned(i8::MAX)), 8),
        Spread::Evenly(bits) => (Some(0..=(1 << bits) - 1), 3),
    };
    if out.len() > LONG {
        return sort_long(out, keys, bounds);
    }
    keys(0, out);
    let packing = Packing::new(out.len(), bounds.unwrap_or_else(|| bounds_of(out)));
    packing.pack_all(out, 0);
    with_spare(out.len(), |spare| packing.finish(out, spare, packing.top, margin, keys))
}

/// As [`sort_positions`], for keys that are stored.
pub(in crate::cpu) fn least_first(out: &mut [u64], stored: &[u64]) -> Result<()> {
    sort_positions(out, &|start, keys| keys.copy_from_slice(&stored[start..][..keys.len()]), Spread::Unknown)
}

fn bounds_of(keys: &[u64]) -> RangeInclusive<u64> {
    // SAFETY: the loop is safe code.
    unsafe {
        vectorize!(i32, |_zero| {
            let (mut least, mut most) = (u64::MAX, 0);
            for &key in keys {
                (least, most) = (key.min(least), key.max(most));
            }
            least..=most
        })
    }
}

/// Lends room to sort up to `len` items.
fn with_spare(len: usize, task: impl FnOnce(&mut [u64])) -> Result<()> {
    let room = (len >= FEW).then(|| Scratch::of::<u64>(len)).transpose()?;
    // SAFETY: the buffer holds that many.
    task(room.as_ref().map_or(&mut [], |room| unsafe { from_raw_parts_mut(room.start(), len) }));
    Ok(())
}

/// How a key and its position share an integer.
#[derive(Clone, Copy)]
struct Packing {
    /// What is subtracted from each key.
    least: u64,
    /// How many low bits of a key do not fit.
    dropped: u32,
    /// The position lies below this bit.
    bottom: u32,
    /// The key lies below this bit.
    top: u32,
}

impl Packing {
    fn new(len: usize, bounds: RangeInclusive<u64>) -> Self {
        let width = |value: u64| u64::BITS - value.leading_zeros();
        let (bottom, wanted) = (width(len as u64 - 1), width(bounds.end() - bounds.start()));
        let top = (bottom + wanted).min(u64::BITS);
        Self { least: *bounds.start(), dropped: bottom + wanted - top, bottom, top }
    }

    #[inline(always)]
    fn pack(self, key: u64, at: u64) -> u64 {
        (key - self.least) >> self.dropped << self.bottom | at
    }

    /// Packs the keys of the positions from `start` on.
    fn pack_all(self, keys: &mut [u64], start: usize) {
        // SAFETY: the loop is safe code.
        unsafe {
            vectorize!(i32, |_zero| for (at, key) in keys.iter_mut().enumerate() {
                *key = self.pack(*key, (start + at) as u64);
            });
        }
    }

    fn position(self, item: u64) -> u64 {
        item & ((1 << self.bottom) - 1)
    }

    /// Sorts items that agree from bit `top` up, and leaves only their positions.
    fn finish(self, items: &mut [u64], spare: &mut [u64], top: u32, margin: u32, keys: Keys<'_>) {
        radix::sort(items, spare, self.bottom..top, margin);
        if self.dropped > 0 {
            for_ties(items, self.bottom, |run| {
                // Packing again shifts out the bits in which these keys agree, or as many of them as it must.
                let kept = self.dropped.min(u64::BITS - self.bottom);
                let finer = Self { dropped: self.dropped - kept, ..self };
                for item in &mut *run {
                    let (at, mut key) = (self.position(*item), [0]);
                    keys(at as usize, &mut key);
                    *item = finer.pack(key[0], at);
                }
                finer.finish(run, spare, self.bottom + kept, margin, keys);
            });
        }
        items.iter_mut().for_each(|item| *item = self.position(*item));
    }
}

/// Calls `visit` on the keys of these positions, a few at a time, with the position of the first.
fn for_keys(keys: Keys<'_>, positions: Range<usize>, mut visit: impl FnMut(usize, &mut [u64])) {
    let mut block = [0; 512];
    for start in positions.clone().step_by(block.len()) {
        let len = block.len().min(positions.end - start);
        keys(start, &mut block[..len]);
        visit(start, &mut block[..len]);
    }
}

/// Deals the items into buckets by their top bits, in the output, and then sorts each bucket.
fn sort_long(out: &mut [u64], keys: Keys<'_>, bounds: Option<RangeInclusive<u64>>) -> Result<()> {
    let (len, work) = (out.len(), out.len().saturating_mul(COST));
    let parts = 2 * threads_for(work);
    let positions =
        |part: usize| len / parts * part..if part + 1 < parts { len / parts * (part + 1) } else { len };
    let bounds = match bounds {
        Some(bounds) => bounds,
        None => {
            let (least, most) = (AtomicU64::new(u64::MAX), AtomicU64::new(0));
            split(len, work, |positions| {
                let mut found = (u64::MAX, 0);
                for_keys(keys, positions, |_, keys| {
                    let (low, high) = bounds_of(keys).into_inner();
                    found = (found.0.min(low), found.1.max(high));
                });
                least.fetch_min(found.0, Relaxed);
                most.fetch_max(found.1, Relaxed);
                Ok(())
            })?;
            least.into_inner()..=most.into_inner()
        }
    };
    let packing = Packing::new(len, bounds);
    let digit = match packing.top - packing.bottom {
        all @ ..=11 => all,
        _ => (len.ilog2() - 11).clamp(5, 11),
    };
    let (buckets, below) = (1 << digit, packing.top - digit);
    let bucket = move |item: u64| (item >> below) as usize;

    let room = Scratch::of::<usize>(parts * buckets)?;
    let tallies = Grid::dense(room.start::<i64>(), buckets);
    // SAFETY: each part has a row of the buffer, which one thread at a time uses.
    let tally = |part: usize| unsafe { from_raw_parts_mut(tallies.row_start::<usize>(part), buckets) };
    let for_items = |task: &(dyn Fn(&[u64], &mut [usize]) + Sync)| {
        split(parts, work, |parts| {
            for part in parts {
                for_keys(keys, positions(part), |start, items| {
                    packing.pack_all(items, start);
                    task(items, tally(part));
                });
            }
            Ok(())
        })
    };
    (0..parts).for_each(|part| tally(part).fill(0));
    for_items(&move |items, counts| {
        reading_ahead(items.len(), |at| bucket(items[at]), |_, bucket| counts[bucket] += 1);
    })?;
    let mut start = 0;
    for bucket in 0..buckets {
        (0..parts).for_each(|part| start += std::mem::replace(&mut tally(part)[bucket], start));
    }
    let items = Grid::dense(out.as_mut_ptr().cast::<i64>(), 1);
    // SAFETY: the counts gave each part its own range of the output for each bucket.
    for_items(&move |packed, next| unsafe { radix::deal::<true>(items.row_start(0), packed, next, bucket) })?;

    // Buckets differ in size, so the threads share positions, and each sorts the buckets that end in its range.
    let ends = &*tally(parts - 1);
    split(len, work, |range| {
        let [first, last] = [range.start, range.end].map(|at| ends.partition_point(|&end| end <= at));
        let start = |bucket: usize| bucket.checked_sub(1).map_or(0, |before| ends[before]);
        let mine = (first..last).map(|bucket| start(bucket)..ends[bucket]);
        // Buckets of one key need no sorting, and so no room.
        let sorts = below > packing.bottom || packing.dropped > 0;
        let longest = mine.clone().map(|bucket| bucket.len()).max().filter(|_| sorts).unwrap_or(0);
        with_spare(longest, |spare| {
            for bucket in mine {
                // SAFETY: the bucket lies inside the output, and ends in no other range.
                let items = unsafe { from_raw_parts_mut(items.row_start(bucket.start), bucket.len()) };
                packing.finish(items, spare, below, 4, keys);
            }
        })
    })
}
