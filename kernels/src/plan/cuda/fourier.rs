//! The passes of a Fourier transform, for `fourier.cu`.

use super::Grid;

/// The size of each of a block's buffers in shared memory.
const BLOCK_BYTES: usize = 16 << 10;
/// The largest radix of a row that takes several passes. A block then has enough butterflies to read whole sectors.
const LARGEST_OF_SEVERAL: usize = 256;
/// The work grows with each prime factor of the length, and past this one Bluestein's method takes less.
const LARGEST_PRIME: usize = 61;
/// A block makes a table of its own, so it should have several groups of butterflies to use it on.
const MOST_BLOCKS: usize = 2048;

/// How rows of one length are transformed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Butterflies {
    /// The length that is transformed. If it is longer than the rows, they are convolved with a chirp at this length.
    pub len: usize,
    /// The radix of each pass. Their product is `len`.
    pub radices: Vec<usize>,
    /// How many complex numbers a block holds.
    capacity: usize,
}

impl Butterflies {
    /// For rows of `len` complex numbers, each part of which takes `bytes`.
    pub fn new(len: usize, bytes: usize) -> Self {
        let (capacity, mut primes, mut rest) = (BLOCK_BYTES / (2 * bytes), Vec::new(), len);
        for factor in 2..=LARGEST_PRIME {
            while rest > 1 && rest.is_multiple_of(factor) {
                primes.push(factor);
                rest /= factor;
            }
        }
        if rest > 1 {
            return Self::new((2 * len - 1).next_power_of_two(), bytes);
        }
        let (largest, mut radices) = (if len <= capacity { capacity } else { LARGEST_OF_SEVERAL }, vec![1]);
        for prime in primes.into_iter().rev() {
            match radices.iter_mut().find(|radix| **radix * prime <= largest) {
                Some(radix) => *radix *= prime,
                None => radices.push(prime),
            }
        }
        Self { len, radices, capacity }
    }

    /// How many butterflies of a pass a block takes at a time, and the launch for this many rows.
    pub fn launch(&self, radix: usize, rows: usize) -> (usize, Grid) {
        let (group, butterflies) = (self.capacity / radix, rows * (self.len / radix));
        let threads = (group.min(butterflies) * radix).next_power_of_two().clamp(32, 256);
        (group, Grid { blocks: butterflies.div_ceil(group).min(MOST_BLOCKS), splits: 1, threads })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_passes_multiply_to_a_length_that_holds_the_convolution() {
        for (len, bytes) in (1..5000).chain([1 << 20, 1_000_003]).flat_map(|len| [(len, 4), (len, 8)]) {
            let plan = Butterflies::new(len, bytes);
            assert!(plan.len == len || (2 * len - 1..4 * len).contains(&plan.len));
            assert_eq!(plan.radices.iter().product::<usize>(), plan.len);
            assert!(plan.radices.iter().all(|&radix| plan.launch(radix, 3).0 > 0));
        }
    }

    #[test]
    fn a_row_that_fits_a_block_takes_one_pass() {
        let radices = |len, bytes| Butterflies::new(len, bytes).radices;
        assert_eq!([radices(1, 4), radices(400, 4), radices(2048, 4)], [[1], [400], [2048]]);
        assert_eq!([radices(2048, 8), radices(1 << 16, 4)], [[256, 8], [256, 256]]);
        assert_eq!(radices(67, 4), [256]);
    }
}
