//! Small freed blocks of device memory, kept for the next request of their size.
//!
//! The driver has a pool too, but with it a small operation makes three calls instead of one. A block can be
//! handed out again at once, because the one stream finishes its old work before it starts any new.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::mem;

/// The kernel that fills a larger block takes longer than the calls that this would save.
const LARGEST: usize = 4 << 20;
/// The most bytes that are kept.
const LIMIT: usize = 256 << 20;
/// A block counts as at least this large, which bounds how many are kept.
const SMALLEST: usize = 16 << 10;

/// The addresses of the blocks that are kept, by their size in bytes.
#[derive(Debug, Default)]
pub struct Spare {
    addresses: HashMap<usize, BinaryHeap<Reverse<u64>>>,
    bytes: usize,
}

impl Spare {
    /// A block of exactly this size, if one is kept. The lowest goes first, so that the steps of a loop soon use
    /// the same addresses, and can be replayed.
    pub fn take(&mut self, bytes: usize) -> Option<u64> {
        let Reverse(address) = self.addresses.get_mut(&bytes)?.pop()?;
        self.bytes -= bytes.max(SMALLEST);
        Some(address)
    }

    /// Offers a block, and returns those that must now be freed.
    pub fn give(&mut self, address: u64, bytes: usize) -> Vec<u64> {
        if bytes > LARGEST {
            return vec![address];
        }
        // Only sizes that are no longer asked for can fill it. The others are soon back.
        let stale = if self.bytes + bytes.max(SMALLEST) > LIMIT { self.take_all() } else { Vec::new() };
        self.addresses.entry(bytes).or_default().push(Reverse(address));
        self.bytes += bytes.max(SMALLEST);
        stale
    }

    /// Gives up every block.
    pub fn take_all(&mut self) -> Vec<u64> {
        self.bytes = 0;
        mem::take(&mut self.addresses).into_values().flatten().map(|address| address.0).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_block_serves_one_request_of_its_size() {
        let mut spare = Spare::default();
        assert_eq!((spare.give(7, 100), spare.give(8, LARGEST + 1)), (vec![], vec![8]));
        assert_eq!([99, 100, 100].map(|bytes| spare.take(bytes)), [None, Some(7), None]);
    }

    #[test]
    fn sizes_that_never_return_do_not_pile_up() {
        let mut spare = Spare::default();
        let mut freed: Vec<_> = (1..=20_000).flat_map(|bytes| spare.give(bytes as u64, bytes)).collect();
        let kept = spare.take_all();
        assert!(kept.len() <= LIMIT / SMALLEST && kept.iter().sum::<u64>() <= LIMIT as u64);
        freed.extend(kept);
        freed.sort_unstable();
        assert_eq!(freed, Vec::from_iter(1..=20_000));
    }
}
