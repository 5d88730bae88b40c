//! How fused attention is cut into tiles and spread over blocks.

use std::fmt;

use super::{Argument, Grid, Walk};
use crate::{AxisSet, DType};

/// Enough blocks to fill a large GPU. It is not read from the device, so that every GPU adds in one order.
const BUSY_BLOCKS: usize = 256;
/// Up to this many steps over the keys take less time than the launch that would merge separate spans.
const FEW_STEPS: usize = 4;
/// The most tiles of queries for which the gradient of a shared bias is kept apart, to be summed afterwards.
const MOST_PARTIAL_TILES: usize = 512;
/// The bytes of streamed operands that stay in the second-level cache together.
const CACHED_BYTES: usize = 16 << 20;

/// One launch of fused attention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pass {
    /// The result.
    Forward,
    /// The gradient of the queries.
    Queries,
    /// The gradients of the keys and the values.
    Keys,
}

/// The settings that are compiled into a kernel. The default has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Variant {
    /// Whether keys are hidden on both sides of a band.
    pub window: bool,
    /// Whether a bias is added to the scores.
    pub bias: bool,
    /// Whether that bias is in `f32`, beside operands in half precision.
    pub wide_bias: bool,
    /// Whether the scores pass through a soft cap.
    pub soft_cap: bool,
    /// Whether weights are dropped.
    pub dropout: bool,
    /// Whether the pass of the queries also finds the gradient of the bias.
    pub sums_bias: bool,
}

/// The constants of `tiles.cuh` and `attention.cuh`. `Display` gives their definitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tiling {
    /// What the kernel computes.
    pub pass: Pass,
    /// The rows that a block owns.
    pub rows: usize,
    /// The rows that stream past them at a time.
    step: usize,
    /// The elements in a row, padding included, and the bytes of each.
    depth: usize,
    size: usize,
    /// How many blocks should fit on a multiprocessor, which limits a thread's registers.
    blocks: usize,
    rounds_to_tf32: bool,
    variant: Variant,
}

impl Tiling {
    /// For rows of up to `width` elements on a GPU of this compute capability. `None` if no fused kernel suits.
    pub fn new(pass: Pass, dtype: DType, width: usize, architecture: u32, tf32: bool) -> Option<Self> {
        let size = dtype.size();
        let depth = width.max(128 / size).checked_next_power_of_two()?;
        let [rows, step, blocks] = match (size, depth, pass) {
            (2, 64 | 128, Pass::Forward) => [128, 64, 2],
            (2, 256, Pass::Forward) => [64, 64, 1],
            (2, 64, _) => [64, 64, 3],
            (2, 128, _) => [64, 64, 2],
            (4, 32 | 64, Pass::Forward) => [64, 32, 3],
            (4, 32 | 64 | 128, _) => [64, 32, 2],
            _ => return None,
        };
        let (rounds_to_tf32, variant) = (tf32 && size == 4, Variant::default());
        let tiling = Self { pass, rows, step, depth, size, blocks, rounds_to_tf32, variant };
        let kib = match architecture {
            ..80 => 0,
            80 | 87 => 163,
            90 | 100 | 103 | 110 => 227,
            _ => 99,
        };
        (tiling.shared_bytes() <= kib << 10).then_some(tiling)
    }

    /// The same tiles, with these settings. A kernel that changes its scores or weights needs more registers.
    #[must_use]
    pub fn with(self, variant: Variant) -> Self {
        let is_heavy = variant.bias || variant.soft_cap || variant.dropout;
        let blocks = if is_heavy { self.blocks.min(128 / self.rows) } else { self.blocks };
        let sums_bias = variant.sums_bias && self.pass == Pass::Queries;
        Self { blocks, variant: Variant { sums_bias, ..variant }, ..self }
    }

    /// Of the batch axes along which a bias is `shared`, those that one block sums its gradient over. The others
    /// keep the GPU busy, at the price of partial sums, of which no more than `MOST_PARTIAL_TILES` are stored.
    pub fn summed_in_turn(self, batch: &[usize], queries: usize, shared: AxisSet) -> AxisSet {
        let mut blocks = shared.others_of(batch).iter().product::<usize>() * queries.div_ceil(self.rows);
        let in_turn = shared.iter().filter(|&axis| {
            let spreads = blocks < BUSY_BLOCKS && blocks * batch[axis] <= MOST_PARTIAL_TILES;
            blocks *= if spreads { batch[axis] } else { 1 };
            !spreads
        });
        in_turn.collect()
    }

    /// The block's own tiles, two stages of two streamed tiles, and for the keys' pass their notes.
    pub fn shared_bytes(self) -> usize {
        let own = if self.pass == Pass::Forward { self.rows } else { 2 * self.rows };
        let notes = if self.pass == Pass::Keys { 16 * self.step } else { 0 };
        (own + 4 * self.step) * self.depth * self.size + notes
    }

    /// The launch for each matrix of `batch`, which has these `rows` and `columns` of scores.
    pub fn schedule(self, batch: Walk, [rows, columns]: [usize; 2]) -> Schedule {
        let (tiles, steps) = (rows.div_ceil(self.rows), columns.div_ceil(self.step));
        let blocks = batch.count() * tiles;
        let splits = self.pass == Pass::Forward && steps > FEW_STEPS;
        let span = if splits { steps.div_ceil((BUSY_BLOCKS / blocks).max(1)).max(2) } else { steps };
        let section = (CACHED_BYTES / (2 * columns * self.depth * self.size)).clamp(1, batch.count());
        Schedule {
            grid: Grid { blocks, splits: steps.div_ceil(span), threads: 2 * self.rows },
            span: span * self.step,
            batch,
            tiles,
            section,
        }
    }
}

impl fmt::Display for Tiling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { pass, rows, step, depth, blocks, rounds_to_tf32, .. } = *self;
        let (shared, owns_keys) = (self.shared_bytes(), pass == Pass::Keys);
        writeln!(f, "constexpr int DEPTH = {depth}, ROWS = {rows}, STEP = {step};")?;
        writeln!(f, "constexpr int BLOCKS = {blocks}, SHARED_BYTES = {shared};")?;
        let Variant { window, bias, wide_bias, soft_cap, dropout, sums_bias } = self.variant;
        writeln!(f, "constexpr bool HAS_WINDOW = {window}, HAS_BIAS = {bias}, SUMS_BIAS = {sums_bias};")?;
        writeln!(f, "constexpr bool IS_CAPPED = {soft_cap}, DROPS = {dropout}, IS_BIAS_WIDE = {wide_bias};")?;
        writeln!(f, "constexpr bool OWNS_KEYS = {owns_keys}, ROUNDS_TO_TF32 = {rounds_to_tf32};")
    }
}

/// `Schedule` in `attention.cuh`, and its launch.
#[derive(Clone, Debug)]
pub struct Schedule {
    /// With more than one split, each gives a partial result.
    pub grid: Grid,
    /// The columns that one split takes.
    pub span: usize,
    batch: Walk,
    tiles: usize,
    section: usize,
}

impl Argument for Schedule {
    fn pack(&self, words: &mut Vec<u64>) {
        self.batch.pack(words);
        [self.tiles, self.section].pack(words);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grid(heads: usize, scores: [usize; 2]) -> Grid {
        let tiling = Tiling::new(Pass::Forward, DType::BF16, 64, 90, false).unwrap();
        tiling.schedule(Walk::new([heads].into(), vec![[1].into()]), scores).grid
    }

    #[test]
    fn only_few_queries_with_many_keys_are_split() {
        assert_eq!([grid(96, [1024, 1024]).splits, grid(12, [1, 200]).splits], [1, 1]);
        let decoding = grid(8, [1, 32_768]);
        assert_eq!(decoding.blocks * decoding.splits, BUSY_BLOCKS);
    }

    #[test]
    fn a_shared_bias_is_summed_in_turn_only_where_blocks_are_many() {
        let tiling = Tiling::new(Pass::Queries, DType::BF16, 64, 90, false).unwrap();
        let in_turn =
            |batch: [usize; 2], shared| Vec::from_iter(tiling.summed_in_turn(&batch, 512, shared).iter());
        assert_eq!(in_turn([4, 12], AxisSet::one(0)), [0; 0]);
        assert_eq!(in_turn([64, 12], AxisSet::one(0)), [0]);
        assert_eq!(in_turn([16, 12], AxisSet::all(2)), [1]);
    }

    #[test]
    fn a_gpu_gets_only_the_kernels_that_it_can_run() {
        let fused = |dtype, width, architecture| {
            [Pass::Forward, Pass::Keys]
                .map(|pass| Tiling::new(pass, dtype, width, architecture, false).is_some())
        };
        assert_eq!([75, 86, 90].map(|sm| fused(DType::F32, 128, sm)), [[false; 2], [true, false], [true; 2]]);
        assert_eq!([128, 256, 257].map(|d| fused(DType::F16, d, 90)), [[true; 2], [true, false], [false; 2]]);
        assert_eq!(fused(DType::F64, 16, 90), [false; 2]);
    }
}
