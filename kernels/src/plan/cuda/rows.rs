//! How rows are spread over lanes, blocks and launches.

use super::grid::STOPS_PER_LANE;
use super::walk::SHORTEST_PEELED;
use super::{Argument, Grid, Team, Walk};
use crate::Dims;

// None of these is read from the device, so that every GPU adds in one order.

/// With this many blocks, a large GPU is busy without splitting any row.
const ENOUGH_BLOCKS: usize = 256;
/// Split rows aim at this many blocks, so that the last few to finish are a small share of the work.
const BUSY_BLOCKS: usize = 1024;
/// To read this many tiles takes a block about as long as a second launch would.
const TILES_PER_LAUNCH: usize = 8;
/// Blocks that all read the same tiles help only while each has a multiprocessor to itself.
const MULTIPROCESSORS: usize = 128;
/// A part has at most this many tiles, which bounds the rounding error of a sum.
const LONGEST_PART: usize = 1024;
/// Even a short row gets up to this many lanes, so that one access covers whole sectors of memory.
const FEWEST_LANES: usize = 4;

/// What one launch does with each part of a row: `Stage` in `parts.cuh`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Reads all that it needs of the row, and writes the result.
    Alone,
    /// Writes a summary of the part.
    Summarise,
    /// Merges the summaries, and writes the result.
    Finish,
}

/// The rows of an output and an input along one axis. A tile is as much of a row as its team holds in
/// registers, and a part is the run of tiles that one block takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rows {
    starts: Walk,
    len: usize,
    steps: [usize; 2],
    team: Team,
    /// Whether a row's first pack is cut short, so that the others are aligned.
    peeled: bool,
    /// The most packs that a row spans, and the elements in each.
    packs: usize,
    width: usize,
}

impl Rows {
    /// `strides` are those of the output and the input. The input starts `offset` elements into its buffer,
    /// and is read `width` elements at a time.
    pub fn new(mut dims: Dims, mut strides: [Dims; 2], offset: usize, axis: usize, width: usize) -> Self {
        let len = dims.remove(axis);
        let steps = strides.each_mut().map(|of| of.remove(axis));
        let [out, input] = strides;
        let aligned = offset.is_multiple_of(width)
            && dims.iter().zip(input.iter()).all(|(&len, stride)| len == 1 || stride.is_multiple_of(width));
        let peeled = steps[1] == 1 && !aligned && len >= SHORTEST_PEELED * width;
        let packs = (len + if peeled { width - 1 } else { 0 }).div_ceil(width);

        let starts = Walk::in_memory_order(dims, vec![input, out]).last_operand_first();
        let interleaved = starts.steps().last().is_some_and(|between| (1..steps[1]).contains(&between));
        let mut team = Team::new(starts.count(), packs, interleaved);
        if !interleaved && packs > 1 {
            team.lanes = team.lanes.max(packs.div_ceil(2).next_power_of_two().clamp(2, FEWEST_LANES));
        }
        Self { starts, len, steps, team, peeled, packs, width }
    }

    /// For a kernel that keeps nothing of a row: see [`Team::thinned`].
    #[must_use]
    pub fn thinned(self) -> Self {
        Self { team: self.team.thinned(self.starts.count(), self.packs), ..self }
    }

    fn tile_len(&self) -> usize {
        self.team.lanes * STOPS_PER_LANE * self.width
    }

    fn tiles(&self) -> usize {
        self.packs.div_ceil(self.team.lanes * STOPS_PER_LANE).max(1)
    }

    fn parts(&self) -> usize {
        let (tiles, len) = (self.tiles(), self.len);
        if tiles == 1 {
            return 1;
        }
        let blocks = self.team.grid(self.starts.count()).blocks.max(1);
        let wanted = if tiles <= TILES_PER_LAUNCH {
            MULTIPROCESSORS / blocks
        } else if blocks < ENOUGH_BLOCKS {
            // Each part reads the summaries of all, which must cost less than its own elements do.
            BUSY_BLOCKS.div_ceil(blocks).min(len.isqrt() / 2)
        } else {
            1
        };
        let wanted = wanted.max(tiles.div_ceil(LONGEST_PART)).min(Grid::MAX_SPLITS);
        tiles.div_ceil(tiles.div_ceil(wanted))
    }

    /// Whether a row is one tile.
    pub fn fit_in_registers(&self) -> bool {
        self.tiles() == 1
    }

    /// The elements in each part.
    pub fn part_len(&self) -> usize {
        self.tiles().div_ceil(self.parts()) * self.tile_len()
    }

    /// How many summaries pass from a first launch to a second, if there are two.
    pub fn summaries(&self) -> Option<usize> {
        (self.parts() > 1 && self.tiles() > TILES_PER_LAUNCH).then(|| self.starts.count() * self.parts())
    }

    /// The launch that covers them, with the parts along its y axis.
    pub fn grid(&self) -> Grid {
        Grid { splits: self.parts(), ..self.team.grid(self.starts.count()) }
    }
}

impl Argument for Rows {
    fn pack(&self, words: &mut Vec<u64>) {
        self.starts.pack(words);
        self.len.pack(words);
        self.steps.pack(words);
        self.team.pack(words);
        self.peeled.pack(words);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matrix(rows: usize, columns: usize, axis: usize) -> Rows {
        Rows::new([rows, columns].into(), [[columns, 1].into(); 2], 0, axis, 4)
    }

    #[test]
    fn no_rows_make_no_launch() {
        assert_eq!(matrix(0, 7, 1).grid().sizes(usize::MAX), None);
    }

    #[test]
    fn teams_interleave_only_across_strided_rows() {
        let team = |axis| matrix(768, 768, axis).team;
        assert_eq!((team(1), team(0)), (Team { lanes: 64, spacing: 1 }, Team { lanes: 16, spacing: 32 }));
    }

    #[test]
    fn short_rows_have_lanes_enough_to_cover_a_sector() {
        assert_eq!([4, 8, 16, 32, 64, 128].map(|len| matrix(1000, len, 1).team.lanes), [1, 2, 2, 4, 4, 8]);
    }

    #[test]
    fn a_few_long_rows_fill_the_gpu() {
        for (rows, total) in [
            (matrix(1, 1 << 26, 1), 1024),
            (matrix(3, 1 << 24, 1), 3 * 342),
            (matrix(1 << 24, 3, 0), 1024),
            (matrix(1 << 20, 64, 0), 1024),
        ] {
            let Grid { blocks, splits, .. } = rows.grid();
            assert_eq!(blocks * splits, total, "{rows:?}");
            assert_eq!(rows.summaries(), Some(rows.starts.count() * splits));
        }
    }

    #[test]
    fn one_row_of_logits_takes_several_blocks_and_one_launch() {
        let rows = matrix(1, 50_257, 1);
        assert_eq!((rows.grid().sizes(usize::MAX), rows.summaries()), (Some([1, 7, 512]), None));
    }

    #[test]
    fn many_long_rows_are_not_split() {
        for (rows, len) in [(8192, 50_257), (70_000, 1 << 17)] {
            let plan = matrix(rows, len, 1);
            assert_eq!(
                (plan.grid().sizes(usize::MAX), plan.summaries()),
                (Some([rows as u32, 1, 512]), None)
            );
        }
    }

    #[test]
    fn only_misaligned_rows_are_peeled_and_the_head_counts_towards_a_tile() {
        assert!(matrix(2, 50_257, 1).peeled && !matrix(1, 50_257, 1).peeled && !matrix(2, 4096, 1).peeled);
        let from = |offset| Rows::new([8192].into(), [[1].into(); 2], offset, 0, 4);
        assert!(from(4).fit_in_registers() && !from(1).fit_in_registers());
    }

    #[test]
    fn parts_cover_a_row_and_none_is_empty() {
        for (rows, len) in
            [1, 5, 300].into_iter().flat_map(|n| [1, 8193, 70_001, 1 << 40].map(|len| (n, len)))
        {
            for plan in [matrix(rows, len, 1), matrix(len, rows, 0)] {
                let reach = len + if plan.peeled { 3 } else { 0 };
                assert_eq!(reach.div_ceil(plan.part_len()), plan.parts(), "{plan:?}");
                assert!(plan.parts() <= Grid::MAX_SPLITS);
            }
        }
    }
}
