//! The slots in which kernels report a bad index, and the record of which are in use.
//!
//! A free slot holds all ones, so a check costs no launch to prepare.

use std::collections::{BTreeSet, VecDeque};

use super::deferred_errors::Blame;
use crate::Listener;

/// After this many checks with no read between them, the next one waits.
pub(super) const SLOTS: usize = 4096;
/// `INDEX_WORDS` and `INDEX_BITS` in `walk.cuh`.
pub(super) const WORDS: usize = 3;
const BITS: usize = 22;
pub(super) const SLOT_BYTES: usize = 8 * WORDS;

/// The index that a slot holds, if its check failed.
pub(super) fn bad_index(words: &[i64]) -> Option<i64> {
    let part = |word: usize| (words[word] & ((1 << BITS) - 1)) << (word * BITS);
    (words[0] != -1).then(|| (0..WORDS).map(part).fold(0, |index, part| index | part))
}

/// A GPU's slots.
#[derive(Default)]
pub(super) struct Slots {
    /// Zero until the first check. The memory is never freed.
    pub start: u64,
    /// The slots from here on have never been used.
    fresh: usize,
    /// The lowest goes first, so that a read copies few, and a loop meets the same ones at every step.
    pub free: BTreeSet<usize>,
    /// The checks whose kernels are all queued, oldest first.
    pub queued: VecDeque<(usize, Option<Blame>, Option<Listener>)>,
    /// How many have left that queue.
    pub settled: usize,
}

impl Slots {
    pub fn address(&self, slot: usize) -> u64 {
        self.start + (slot * SLOT_BYTES) as u64
    }

    pub fn take(&mut self) -> Option<usize> {
        self.free.pop_first().or_else(|| {
            let slot = Some(self.fresh).filter(|&slot| slot < SLOTS)?;
            self.fresh += 1;
            Some(slot)
        })
    }
}
