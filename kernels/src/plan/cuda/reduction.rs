//! How a fold is spread over threads, blocks and launches.

use super::{Grid, Team, Walk};
use crate::{AxisSet, Dims};

/// Enough blocks to fill a large GPU. It is not read from the device, so that every GPU adds in one order.
const BUSY_BLOCKS: usize = 1024;
/// A lane folds at least this many stops, or splitting would cost more than it gains.
const SHORTEST_CHAIN: usize = 16;
/// A lane folds at most this many stops, which bounds the rounding error of a sum.
const LONGEST_CHAIN: usize = 1024;

/// The launch of `reduce.cu`. Operand 0 of each walk is the row-major output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reduction {
    /// Over the axes that remain.
    pub kept: Walk,
    /// Over the axes that go.
    pub folded: Walk,
    /// The threads that share a stop of `kept`.
    pub team: Team,
    /// With more than one split, the launch gives that many partial results for each output.
    pub grid: Grid,
}

impl Reduction {
    /// Folds `over` in inputs with these `strides`, which are read `width` elements at a time.
    pub fn new(dims: &[usize], strides: &[Dims], over: AxisSet, width: usize) -> Self {
        let out = over.strides_without(dims);
        let walk = |folded: bool| {
            let part = |of: &[usize]| -> Dims {
                (0..of.len()).filter(|&axis| over.contains(axis) == folded).map(|axis| of[axis]).collect()
            };
            let strides = strides.iter().chain([&out]).map(|of| part(of)).collect();
            Walk::in_memory_order(part(dims), strides).last_operand_first()
        };
        let (kept, folded) = (walk(false), walk(true));
        let shortest_step =
            |walk: &Walk| walk.steps().skip(1).filter(|&step| step > 0).min().unwrap_or(usize::MAX);
        let across = shortest_step(&kept) < shortest_step(&folded);
        let (kept, folded) = if across { (kept.packed(width), folded) } else { (kept, folded.packed(width)) };

        let team = Team::new(kept.count(), folded.count(), across).thinned(kept.count(), folded.count());
        let mut grid = team.grid(kept.count());
        let chain = folded.count().div_ceil(team.lanes);
        let to_fill = (BUSY_BLOCKS / grid.blocks.max(1)).min(chain / SHORTEST_CHAIN);
        grid.splits = to_fill.max(chain.div_ceil(LONGEST_CHAIN)).clamp(1, Grid::MAX_SPLITS);
        Self { kept, folded, team, grid }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(rows: usize, columns: usize, over: AxisSet) -> Reduction {
        Reduction::new(&[rows, columns], &[[columns, 1].into()], over, 4)
    }

    #[test]
    fn packs_lie_along_contiguous_memory() {
        let counts = |axis| plan(100, 80, AxisSet::one(axis));
        assert_eq!((counts(1).kept.count(), counts(1).folded.count()), (100, 20));
        assert_eq!((counts(0).kept.count(), counts(0).folded.count()), (20, 100));
    }

    #[test]
    fn only_few_long_folds_are_split() {
        assert_eq!(plan(4096, 768, AxisSet::one(1)).grid.splits, 1);
        assert_eq!(plan(1 << 13, 1 << 13, AxisSet::all(2)).grid.splits, BUSY_BLOCKS);
    }

    #[test]
    fn a_huge_fold_stays_within_the_grid() {
        let plan = plan(1 << 20, 1 << 20, AxisSet::all(2));
        assert_eq!((plan.folded.count(), plan.grid.sizes(usize::MAX)), (1 << 38, Some([1, 65_535, 512])));
    }

    #[test]
    fn an_empty_result_makes_no_launch() {
        assert_eq!(plan(0, 5, AxisSet::one(1)).grid.sizes(usize::MAX), None);
    }
}
