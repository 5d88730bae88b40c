//! Which queries of a block see which keys of a run, as bits.

use std::ops::Range;

use super::adjust::hides;
use super::{KEYS, QUERIES, Shape};
use crate::cpu::grid::Grid;
use crate::cpu::number::Real;
use crate::cpu::simd::{MAX_LANES, vectorize};

/// A bit for each key of a run.
type Bits = u128;
const _: () = assert!(KEYS < Bits::BITS as usize);

pub(super) struct Sight {
    /// From the first key that any query sees to the last.
    pub(super) keys: Range<usize>,
    /// Those of them that each query sees, and those that all do.
    seen: [Bits; QUERIES],
    seen_by_all: Bits,
}

fn first_bits(count: usize) -> Bits {
    (1 << count) - 1
}

/// The first `count` flags of a mask's row.
unsafe fn bits_of(mask: Grid, count: usize) -> Bits {
    let (flags, mut bits) = (mask.row_start::<u8>(0), 0);
    let whole = if mask.column == 1 { count - count % 8 } else { 0 };
    // SAFETY: the caller vouches for the flags.
    unsafe {
        for at in (whole..count).rev() {
            bits = bits << 1 | Bits::from(*flags.add(at * mask.column));
        }
        for at in (0..whole / 8).rev() {
            // Each byte is 0 or 1, and the product gathers them in its top byte.
            let bytes = u64::from_le_bytes(flags.cast::<[u8; 8]>().add(at).read());
            bits = bits << 8 | Bits::from(bytes.wrapping_mul(0x0102_0408_1020_4080) >> 56);
        }
    }
    bits
}

impl Sight {
    /// That of these queries on the run that starts at `key`, unless they see nothing of it.
    ///
    /// # Safety
    ///
    /// The mask must have this shape's queries and keys.
    #[inline]
    pub(super) unsafe fn of(
        shape: Shape,
        mask: Option<Grid>,
        queries: Range<usize>,
        key: usize,
    ) -> Option<Self> {
        let count = KEYS.min(shape.keys - key);
        // SAFETY: the caller vouches for the mask.
        let allowed = |query| mask.map_or(Bits::MAX, |mask| unsafe { bits_of(mask.at(query, key), count) });
        let shared = mask.is_none_or(|mask| mask.row == 0).then(|| allowed(0));
        let (mut seen, mut seen_by_any, mut seen_by_all) = ([0; QUERIES], 0, Bits::MAX);
        for (seen, query) in seen.iter_mut().zip(queries.clone()) {
            let Range { start, end } = shape.visible(query..query + 1);
            let before = |bound: usize| first_bits(bound.saturating_sub(key).min(count));
            let near = if start > key { before(end) & !before(start) } else { before(end) };
            *seen = near & shared.unwrap_or_else(|| allowed(query));
            (seen_by_any, seen_by_all) = (seen_by_any | *seen, seen_by_all & *seen);
        }
        let (start, end) = (seen_by_any.trailing_zeros(), seen_by_any.checked_ilog2()? + 1);
        if start > 0 {
            seen[..queries.len()].iter_mut().for_each(|seen| *seen >>= start);
        }
        Some(Self { keys: key + start as usize..key + end as usize, seen, seen_by_all: seen_by_all >> start })
    }

    /// Hides every key from one query of the block.
    pub(super) fn blind(&mut self, query: usize) {
        (self.seen[query], self.seen_by_all) = (0, 0);
    }

    /// Hides the pairs whose bias is -∞. [`keys`](Self::keys) stays as it is, and so does the order of every sum.
    ///
    /// # Safety
    ///
    /// The bias must have these queries, and the keys in sight.
    #[cold]
    pub(super) unsafe fn heed(&mut self, bias: Grid, queries: Range<usize>) {
        for (seen, query) in self.seen.iter_mut().zip(queries) {
            for (bit, key) in self.keys.clone().enumerate() {
                // SAFETY: the caller vouches for the bias.
                *seen &= !(Bits::from(unsafe { hides(bias.at(query, key)) }) << bit);
            }
            self.seen_by_all &= *seen;
        }
    }

    /// Whether a query of the block sees one of [`keys`](Self::keys), each counted from the first.
    pub(super) fn sees(&self, query: usize, key: usize) -> bool {
        self.seen[query] >> key & 1 != 0
    }

    /// Puts `stand_in` at each hidden pair of a matrix with a row for each key and a column for each query.
    ///
    /// # Safety
    ///
    /// The matrix must hold `T`, in dense rows of whole vectors.
    pub(super) unsafe fn hide<T: Real>(&self, pairs: Grid, stand_in: T) {
        let hidden = first_bits(self.keys.len()) & !self.seen_by_all;
        // If the compiler saw that values go back where they came from, it would use masked stores, which are slow on
        // some processors.
        let written = std::hint::black_box(pairs);
        for first in (0..KEYS).step_by(32).filter(|first| (hidden >> first) as u32 != 0) {
            let mut words = [0; QUERIES];
            words[..pairs.row]
                .iter_mut()
                .zip(&self.seen)
                .for_each(|(word, seen)| *word = (seen >> first) as u32);
            let (mut left, words) = ((hidden >> first) as u32, words[..pairs.row].as_chunks::<MAX_LANES>().0);
            // SAFETY: the caller vouches for the matrix.
            unsafe {
                vectorize!(T, |_zero| while left != 0 {
                    let bit = left & left.wrapping_neg();
                    let key = first + bit.ilog2() as usize;
                    let (row, to) = (
                        pairs.row_start::<T>(key).cast::<[T; MAX_LANES]>(),
                        written.row_start::<T>(key).cast::<[T; MAX_LANES]>(),
                    );
                    for (at, words) in words.iter().enumerate() {
                        let mut values = *row.add(at);
                        for (value, word) in values.iter_mut().zip(words) {
                            *value = std::hint::select_unpredictable(word & bit != 0, *value, stand_in);
                        }
                        *to.add(at) = values;
                    }
                    left ^= bit;
                })
            }
        }
    }
}
