//! How the values of a scatter are summed, with one writer for each element and no atomics.

use super::grid::MAX_THREADS;
use super::{Argument, Divisor, Grid, Team, Walk};
use crate::Dims;
use crate::plan::Lookup;

/// Up to this many indices are compared with each other, which needs no sort.
const MOST_UNSORTED: usize = 16;
/// Up to this many values for one element are summed by one block, which needs no further launch.
const MOST_FOR_A_BLOCK: usize = 8192;
/// The packs of a row of values that one block takes at a time: 128 bytes.
const BLOCK_COLUMNS: usize = 8;
/// Finding a run takes longer than adding to it. So a team takes up to this many packs in turn,
const MOST_PACKS_EACH: usize = 8;
/// while that leaves this many blocks in each launch.
const BUSY_BLOCKS: usize = 1024;

/// The axes of a scatter, by the part that they play.
#[derive(Clone, Debug)]
pub struct Scatter {
    lookup: Lookup,
    values: Dims,
    width: usize,
    /// The destination and the indices both move along these.
    rows: Dims,
    /// The destination does not move along these, so only here can two values meet in one element.
    picks: Dims,
    /// The indices do not move along these.
    columns: Dims,
}

fn select(values: &[usize], axes: &[usize]) -> Dims {
    axes.iter().map(|&axis| values[axis]).collect()
}

impl Scatter {
    /// `values` holds the strides of the values, which are read `width` at a time.
    pub fn new(lookup: &Lookup, values: Dims, width: usize) -> Self {
        let axes = |wanted: fn(usize, usize) -> bool| {
            (0..lookup.dims.len()).filter(|&axis| wanted(lookup.table[axis], lookup.ids[axis])).collect()
        };
        Self {
            lookup: *lookup,
            values,
            width,
            rows: axes(|dest, ids| dest > 0 && ids > 0),
            picks: axes(|dest, _| dest == 0),
            columns: axes(|dest, ids| dest > 0 && ids == 0),
        }
    }

    fn operands(&self, axes: &[usize], strides: &[&Dims]) -> (Dims, Vec<Dims>) {
        (select(&self.lookup.dims, axes), strides.iter().map(|of| select(of, axes)).collect())
    }

    fn walk(&self, axes: &[usize], strides: &[&Dims]) -> Walk {
        let (dims, strides) = self.operands(axes, strides);
        Walk::new(dims, strides)
    }

    /// The number of rows of indices, and of indices in each that may collide.
    pub fn id_rows(&self) -> [usize; 2] {
        [&self.rows, &self.picks].map(|axes| select(&self.lookup.dims, axes).iter().product())
    }

    /// The sizes and strides that list the indices in those rows.
    pub fn id_layout(&self) -> [Dims; 2] {
        let axes: Dims = self.rows.iter().chain(self.picks.iter()).copied().collect();
        [&self.lookup.dims, &self.lookup.ids].map(|of| select(of, &axes))
    }

    /// The `walk` and `picks` of `scatter_add.cu`, if so few indices can collide that they need no sort.
    pub fn unsorted(&self) -> Option<[Walk; 2]> {
        let Lookup { dims, table, ids, .. } = &self.lookup;
        if self.id_rows()[1] > MOST_UNSORTED {
            return None;
        }
        let (mut pick, mut stride) = (Dims::filled(0, dims.len()), 1);
        for &axis in self.picks.iter().rev() {
            pick[axis] = stride;
            stride *= dims[axis];
        }
        let walk = Walk::in_memory_order(*dims, vec![self.values, *table, *ids, pick]);
        let shares_an_index = walk.steps().skip(2).all(|step| step == 0);
        let walk = if shares_an_index { walk.packed(self.width) } else { walk };
        Some([walk, self.walk(&self.picks, &[&self.values, ids])])
    }

    /// The plan of `scatter_sorted.cu`.
    pub fn sorted(&self) -> Segments {
        let both = [&self.values, &self.lookup.table];
        let (dims, strides) = self.operands(&self.columns, &both);
        let columns = Walk::in_memory_order(dims, strides).packed(self.width);
        let spacing = columns.count().min(BLOCK_COLUMNS).next_power_of_two();
        let (picks, team) =
            (self.walk(&self.picks, &both[..1]), Team { lanes: MAX_THREADS / spacing, spacing });
        // A block sums either a chunk, or the chunks of a run, so the square root balances the two.
        let chunk = (picks.count() > MOST_FOR_A_BLOCK)
            .then(|| picks.count().isqrt().next_power_of_two().max(4 * team.lanes));
        Segments { rows: self.walk(&self.rows, &both), picks, columns, team, chunk }
    }
}

/// `Segments` in `scatter_sorted.cu`. A rank is a position in the sorted rows of indices, laid end to end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Segments {
    rows: Walk,
    picks: Walk,
    columns: Walk,
    team: Team,
    /// The ranks that a block sums in a first launch, if there is one.
    chunk: Option<usize>,
}

impl Segments {
    fn packs_each(&self) -> usize {
        let packs = self.columns.count().div_ceil(self.team.spacing);
        let groups = self.ranks().div_ceil(self.chunk.unwrap_or(self.team.lanes));
        let most = (groups * packs / BUSY_BLOCKS).clamp(1, MOST_PACKS_EACH);
        packs.div_ceil(packs.div_ceil(most))
    }

    fn column_groups(&self) -> usize {
        self.columns.count().div_ceil(self.team.spacing * self.packs_each())
    }

    fn ranks(&self) -> usize {
        self.rows.count() * self.picks.count()
    }

    fn grid_of(&self, groups: usize) -> Grid {
        Grid { blocks: groups * self.column_groups(), splits: 1, threads: MAX_THREADS }
    }

    /// The launch that sums chunks, and the number of packs that it may write, if runs can be long enough.
    pub fn chunks(&self) -> Option<(Grid, usize)> {
        let chunks = self.ranks() / self.chunk?;
        Some((self.grid_of(chunks), chunks * self.columns.count()))
    }

    /// The launch that adds to the destination.
    pub fn grid(&self) -> Grid {
        self.grid_of(self.ranks().div_ceil(self.team.lanes))
    }
}

impl Argument for Segments {
    fn pack(&self, words: &mut Vec<u64>) {
        [&self.rows, &self.picks, &self.columns].into_iter().for_each(|walk| walk.pack(words));
        [Divisor(self.picks.count()), Divisor(self.column_groups())].pack(words);
        self.team.pack(words);
        self.chunk.map_or(0, |len| len.ilog2() as usize).pack(words);
        self.packs_each().pack(words);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn embedding(ids: usize, width: usize) -> Scatter {
        let lookup = Lookup {
            dims: [ids, width].into(),
            table: [0, 1].into(),
            ids: [1, 0].into(),
            len: 99,
            step: width,
        };
        Scatter::new(&lookup, [width, 1].into(), 4)
    }

    #[test]
    fn one_pick_in_each_row_needs_no_sort() {
        let lookup =
            Lookup { dims: [8192].into(), table: [50_257].into(), ids: [1].into(), len: 50_257, step: 1 };
        let [walk, picks] = Scatter::new(&lookup, [1].into(), 4).unsorted().unwrap();
        assert_eq!((walk.count(), picks.count()), (8192, 1));
    }

    #[test]
    fn rows_of_values_are_read_in_packs() {
        assert_eq!(embedding(3, 768).unsorted().unwrap()[0].count(), 3 * 192);
        assert_eq!(embedding(8192, 768).sorted().columns.count(), 192);
    }

    #[test]
    fn an_ordinary_embedding_is_added_in_one_launch() {
        let plan = embedding(8192, 768);
        assert_eq!(
            (plan.unsorted(), plan.sorted().chunks(), plan.sorted().grid().blocks),
            (None, None, 128 * 8)
        );
    }

    #[test]
    fn a_long_run_is_spread_over_many_blocks() {
        let blocks = |ids, width| embedding(ids, width).sorted().chunks().unwrap().0.blocks;
        assert_eq!([blocks(1 << 24, 1), blocks(1 << 18, 64)], [4096, 1024]);
    }
}
