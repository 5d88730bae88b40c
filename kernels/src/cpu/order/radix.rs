//! Sorts integers that fit in a cache.

use std::ops::Range;

use crate::cpu::prefetch;

/// Below this many items, comparing them costs less than counting their digits.
pub(super) const FEW: usize = 160;

/// Sorts `items`, which agree above the bits in `bits`, and are in order where they agree in those too.
///
/// Passes over bytes, lowest first, order them by as many top bits as tell evenly spread items apart, and `margin`
/// more. What still ties is then sorted by the rest. `spare` is at least as long, unless there are [`FEW`].
pub(super) fn sort(items: &mut [u64], spare: &mut [u64], bits: Range<u32>, margin: u32) {
    if bits.is_empty() || items.len() < 2 {
        return;
    }
    if let [a, b] = items {
        (*a, *b) = (u64::min(*a, *b), u64::max(*a, *b));
        return;
    }
    if items.len() < FEW {
        return items.sort_unstable();
    }
    if items.is_sorted() {
        return;
    }
    let lowest = bits.end.saturating_sub((items.len().ilog2() + margin).next_multiple_of(8)).max(bits.start);
    let (mut from, mut to, mut moved) = (&mut *items, &mut *spare, false);
    let len = from.len();
    for shift in (lowest..bits.end).step_by(16) {
        // One read counts two bytes.
        let mut counts = [[0usize; 256]; 2];
        let (runs, rest) = from[..len].as_chunks::<8>();
        let mut count = |item: u64| (0..2).for_each(|at| counts[at][byte(item >> shift, 8 * at as u32)] += 1);
        // Each run is read before it is counted, as in `cpu::ahead`.
        runs.iter().for_each(|&run| run.into_iter().for_each(&mut count));
        rest.iter().copied().for_each(count);
        for (shift, counts) in (shift..bits.end).step_by(8).zip(&mut counts) {
            if counts[byte(from[0], shift)] < len {
                distribute(&mut to[..len], &from[..len], shift, counts);
                (from, to, moved) = (to, from, !moved);
            }
        }
    }
    if moved {
        items.copy_from_slice(&spare[..len]);
    }
    if lowest > bits.start {
        for_ties(items, lowest, |run| sort(run, spare, bits.start..lowest, margin));
    }
}

/// Calls `visit` on each run of two or more items that agree from bit `lowest` up.
pub(super) fn for_ties(items: &mut [u64], lowest: u32, mut visit: impl FnMut(&mut [u64])) {
    let mut rest = items;
    while let Some(start) = rest.windows(2).position(|pair| (pair[0] ^ pair[1]) >> lowest == 0) {
        let len = rest[start..].iter().take_while(|&&item| (item ^ rest[start]) >> lowest == 0).count();
        let (run, after) = rest[start..].split_at_mut(len);
        visit(run);
        rest = after;
    }
}

#[inline(always)]
fn byte(item: u64, shift: u32) -> usize {
    usize::from((item >> shift) as u8)
}

/// Copies the items in the order of their byte at `shift`, stably, given how often each of its values occurs.
fn distribute(to: &mut [u64], from: &[u64], shift: u32, counts: &mut [usize; 256]) {
    counts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
    assert_eq!(to.len(), from.len());
    // SAFETY: the counts add up to that length.
    unsafe { deal::<false>(to.as_mut_ptr(), from, counts, |item| byte(item, shift)) }
}

/// Writes each item to the `next` free place of its bucket. As in `cpu::ahead`, four are read before any is counted,
/// and counted before any is written. If the places are `FAR` from the processor, they are fetched early.
///
/// # Safety
///
/// Each of those places must be writable.
#[inline(always)]
pub(super) unsafe fn deal<const FAR: bool>(
    to: *mut u64,
    items: &[u64],
    next: &mut [usize],
    bucket: impl Fn(u64) -> usize,
) {
    let mut place = |item: u64| {
        let next = &mut next[bucket(item)];
        to.wrapping_add(std::mem::replace(next, *next + 1))
    };
    let write = |place: *mut u64, item: u64| {
        if FAR {
            prefetch::near(place.wrapping_add(8));
        }
        // SAFETY: the caller vouches for the place.
        unsafe { *place = item }
    };
    let (fours, rest) = items.as_chunks::<4>();
    for &[a, b, c, d] in fours {
        for (place, item) in [(place(a), a), (place(b), b), (place(c), c), (place(d), d)] {
            write(place, item);
        }
    }
    rest.iter().for_each(|&item| write(place(item), item));
}
