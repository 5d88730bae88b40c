//! Sorts integers that fit in a cache.

use std::ops::Range;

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
        let two_bytes = from.iter().map(|&item| (item >> shift) as u16);
        two_bytes.map(u16::to_le_bytes).for_each(|[low, high]| {
            counts[0][usize::from(low)] += 1;
            counts[1][usize::from(high)] += 1;
        });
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
    for &item in from {
        let next = &mut counts[byte(item, shift)];
        to[std::mem::replace(next, *next + 1)] = item;
    }
}
