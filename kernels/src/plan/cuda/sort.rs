//! The launches of a sort: short runs in shared memory, and then merges.

use super::Grid;
use super::grid::{MAX_THREADS, WARP};

/// The keys that a thread holds: `EACH` in `sort.cuh`.
const EACH: usize = 4;
/// The keys that a block holds: `BLOCK_KEYS` in `sort.cuh`.
const BLOCK_KEYS: usize = EACH * MAX_THREADS;
/// One launch merges at most this many runs into one.
const MOST_WAYS: usize = 32;
/// This many bisections take about as long as the launches that they save.
const MOST_SEARCHES: usize = 1 << 22;

/// A launch that merges sorted runs of `run` keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Merge {
    /// A power of two.
    pub run: usize,
    /// Whether it is `merge_runs.cu`, which merges all the runs of a row, rather than `merge_pairs.cu`.
    pub all: bool,
    /// The launch.
    pub grid: Grid,
}

/// How rows of one length are sorted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sort {
    rows: usize,
    len: usize,
    /// The length of the runs that `sort_runs.cu` makes, a power of two.
    pub run: usize,
    /// How many of them a row has.
    pub runs: usize,
    /// The launch of `sort_runs.cu`.
    pub grid: Grid,
}

impl Sort {
    /// For `rows` rows of `len` keys.
    pub fn new(rows: usize, len: usize) -> Self {
        let run = len.clamp(EACH, BLOCK_KEYS).next_power_of_two();
        let runs = len.div_ceil(run);
        let wanted = rows * runs * run / EACH;
        let threads = wanted.clamp(WARP, MAX_THREADS).next_power_of_two();
        Self { rows, len, run, runs, grid: Grid { blocks: wanted.div_ceil(threads), splits: 1, threads } }
    }

    /// The launches that follow the first, in order.
    pub fn merges(&self) -> impl Iterator<Item = Merge> {
        let Self { rows, len, mut run, runs, .. } = *self;
        std::iter::from_fn(move || {
            let ways = len.div_ceil(run);
            let all = ways <= MOST_WAYS && rows * len * ways <= MOST_SEARCHES;
            let tiles = Grid { blocks: rows * runs, splits: 1, threads: MAX_THREADS };
            let merge = Merge { run, all, grid: if all { Grid::flat(rows * len) } else { tiles } };
            run = if all { len.max(run) } else { 2 * run };
            (ways > 1).then_some(merge)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_sort_takes_at_most_two_launches() {
        let merges = [1, 768, 2048, 2049, 8192, 50_257].map(|len| Sort::new(1, len).merges().count());
        assert_eq!(merges, [0, 0, 0, 1, 1, 1]);
    }

    #[test]
    fn short_rows_share_a_block() {
        assert_eq!(Sort::new(1 << 20, 10).grid.sizes(usize::MAX), Some([(1 << 20) / 128, 1, 512]));
    }

    #[test]
    fn a_large_sort_merges_pairs_with_a_block_for_each_tile() {
        let merges: Vec<_> = Sort::new(1, 1 << 24).merges().collect();
        assert_eq!(merges.iter().map(|merge| merge.run.ilog2()).collect::<Vec<_>>(), Vec::from_iter(11..24));
        assert!(merges.iter().all(|merge| !merge.all && merge.grid.blocks == 8192));
    }
}
