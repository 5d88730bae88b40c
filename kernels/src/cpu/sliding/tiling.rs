//! How a call is cut into parts, and what the lanes of its stages hold.

use super::chains::ABREAST;
use super::frame::{Frame, Images};
use super::reach::Reach;
use crate::cpu::simd::MAX_LANES;

/// The axes along which parts lie. The last three count tiles.
pub(super) const GROUP: usize = 0;
pub(super) const OUTER: usize = 1;
pub(super) const ITEM: usize = 2;
pub(super) const PLANE: usize = 3;
const COLUMN: usize = 5;

/// The most bytes in the stages of a part.
const STAGE_BYTES: usize = 192 << 10;
/// The most lanes of a part of small images.
const SMALL_DEPTH: usize = 4 * MAX_LANES;
/// A tile of this many cells is never cut.
const FEWEST_CELLS: usize = 16;
/// The most cells that meet one panel of weights. Each part packs the panels for itself.
const PANEL_CELLS: usize = 512;

/// One tile of each of `lanes` neighbours along the tiling's lane axis.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub(super) at: [usize; 6],
    pub(super) lanes: usize,
}

impl Part {
    /// Which tile a lane has along the planes, the rows or the columns.
    pub(super) fn tile(&self, axis: usize, lane_axis: usize, lane: usize) -> usize {
        self.at[PLANE + axis] + if lane_axis == PLANE + axis { lane } else { 0 }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Tiling {
    pub(super) reach: [Reach; 3],
    pub(super) lane_axis: usize,
    /// The most lanes in a part.
    pub(super) depth: usize,
    lens: [usize; 6],
    /// The planes, rows and columns of the result.
    size: [usize; 3],
}

impl Tiling {
    fn new(frame: &Frame, tile: [usize; 3], lane_axis: usize, depth: usize) -> Self {
        let cells = frame.cells();
        let [planes, rows, columns] = [0, 1, 2].map(|axis| cells[axis].div_ceil(tile[axis]));
        let lens = [frame.groups, frame.outer, frame.items, planes, rows, columns];
        Self { reach: frame.reach(tile), lane_axis, depth, lens, size: frame.result.size }
    }

    /// Parts whose lanes fill vectors. `bytes` are those of one lane at a position of the source and of the result.
    /// There are `wanted` parts or more, unless they would be tiny. Where lanes are neighbours in memory, a part has up
    /// to `longest_run` of them.
    pub(super) fn for_vectors(frame: &Frame, bytes: [usize; 2], longest_run: usize, wanted: usize) -> Self {
        let mut tile = frame.cells();
        let band = 1 + usize::from(tile[1] < MAX_LANES && tile[2] > tile[1]);
        let band = if tile[0] > tile[band] { 0 } else { band };
        let choices = [(GROUP, frame.groups), (ITEM, frame.items), (PLANE + band, tile[band])];
        let fills = |&(_, len): &(usize, usize)| 4 * len >= 3 * len.next_multiple_of(8);
        let longest = || choices.into_iter().rev().max_by_key(|&(_, len)| len);
        let (lane_axis, len) = choices.into_iter().find(fills).or_else(longest).expect("there are three");
        let staged = |tiling: &Self| tiling.staged() * bytes[0] + tiling.written() * bytes[1];
        let depth = if lane_axis >= PLANE {
            tile[band] = len.div_ceil(MAX_LANES);
            MAX_LANES
        } else {
            let is_small = staged(&Self::new(frame, tile, lane_axis, 1)) <= STAGE_BYTES / 8 / SMALL_DEPTH;
            let adjacent = are_adjacent(&frame.source, lane_axis) || are_adjacent(&frame.result, lane_axis);
            let least =
                staged(&Self::new(frame, [1, tile[1].min(2), tile[2].min(FEWEST_CELLS / 2)], lane_axis, 1));
            let most = if adjacent { longest_run.min(STAGE_BYTES / least) } else { 0 };
            let most = most.max(if is_small { SMALL_DEPTH } else { MAX_LANES });
            len.div_ceil(len.div_ceil(most)).next_multiple_of(MAX_LANES)
        };
        Self::new(frame, tile, lane_axis, depth).halved(frame, ABREAST, |tiling| {
            staged(tiling) > STAGE_BYTES / depth || (tiling.count() < wanted && tiling.tile_cells() > 64)
        })
    }

    /// Parts whose cells meet panels of weights. Their lanes are whole images, where those are small. `bytes` are
    /// those of a position of the source.
    pub(super) fn for_panels(frame: &Frame, bytes: usize, wanted: usize) -> Self {
        let excess = |tiling: &Self| {
            let staged = tiling.staged().saturating_mul(bytes) / (STAGE_BYTES / PANEL_CELLS);
            [tiling.tile_cells(), tiling.written() / 2, staged].into_iter().fold(1, usize::max)
        };
        let tiling = Self::new(frame, frame.cells(), ITEM, 1).halved(frame, 1, |tiling| {
            excess(tiling) > PANEL_CELLS || (tiling.count() < wanted && tiling.tile_cells() > 64)
        });
        let most = (PANEL_CELLS / excess(&tiling)).min(tiling.count() / wanted).max(1);
        Self { depth: frame.items.div_ceil(frame.items.div_ceil(most)), ..tiling }
    }

    /// Halves the tile while it is `too_large`. Planes, and then rows, stay whole until the halo around them is a
    /// burden. Once cut, rows have a multiple of `abreast` cells.
    fn halved(mut self, frame: &Frame, abreast: usize, too_large: impl Fn(&Self) -> bool) -> Self {
        while self.tile_cells() > FEWEST_CELLS && too_large(&self) {
            let mut tile = self.reach.map(|reach| reach.cells);
            let is_tall = |&axis: &usize| {
                let reach = &self.reach[axis];
                reach.cells > 1 && (reach.pitch() >= 4 * reach.halo || reach.cells >= tile[axis + 1])
            };
            let axis = (0..2).find(is_tall).unwrap_or(2);
            tile[axis] = tile[axis].div_ceil(2);
            if axis == 2 && tile[axis] > abreast {
                tile[axis] = tile[axis].next_multiple_of(abreast);
            }
            self = Self::new(frame, tile, self.lane_axis, self.depth);
        }
        self
    }

    pub(super) fn tile_cells(&self) -> usize {
        self.reach.iter().map(|reach| reach.cells).product()
    }

    /// The positions of the source that a tile stages.
    fn staged(&self) -> usize {
        self.reach.iter().map(Reach::staged).fold(1, usize::saturating_mul)
    }

    /// The positions of the result in a tile.
    fn written(&self) -> usize {
        self.reach.iter().map(|reach| reach.cells * reach.phases).product()
    }

    /// How many parts there are along an axis.
    pub(super) fn parts(&self, axis: usize) -> usize {
        if axis == self.lane_axis { self.lens[axis].div_ceil(self.depth) } else { self.lens[axis] }
    }

    pub(super) fn count(&self) -> usize {
        (GROUP..=COLUMN).map(|axis| self.parts(axis)).product()
    }

    /// The part at this place in row-major order.
    pub(super) fn part(&self, mut index: usize) -> Part {
        let mut at = [0; 6];
        for axis in (GROUP..=COLUMN).rev().filter(|&axis| self.lens[axis] > 1) {
            let parts = self.parts(axis);
            (index, at[axis]) = (index / parts, index % parts);
        }
        at[self.lane_axis] *= self.depth;
        Part { at, lanes: self.depth.min(self.lens[self.lane_axis] - at[self.lane_axis]) }
    }

    /// The planes, rows and columns of cells in a part's first tile that the image has this phase of.
    pub(super) fn live_size(&self, part: &Part, phase: [usize; 3]) -> [usize; 3] {
        [0, 1, 2].map(|axis| {
            let Reach { cells, phases, .. } = self.reach[axis];
            let left = self.size[axis].saturating_sub(part.at[PLANE + axis] * cells * phases + phase[axis]);
            if left >= cells * phases { cells } else { left.div_ceil(phases) }
        })
    }

    /// Whether the image has every phase of every cell of a part, up to the last cell that it has.
    pub(super) fn has_no_gaps(&self) -> bool {
        let mut is_outermost = self.depth == 1;
        self.reach.iter().zip(self.size).all(|(reach, len)| {
            let cells = if is_outermost { 1 } else { reach.cells };
            is_outermost &= reach.cells == 1;
            len.is_multiple_of(cells * reach.phases)
        })
    }

    /// Whether all parts have whole lines of lanes, which are neighbours in these images.
    pub(super) fn has_lines_in(&self, images: &Images) -> bool {
        are_adjacent(images, self.lane_axis) && self.lens[self.lane_axis].is_multiple_of(MAX_LANES)
    }
}

fn are_adjacent(images: &Images, lane_axis: usize) -> bool {
    (lane_axis == GROUP && images.group == 1) || (lane_axis == ITEM && images.item == 1)
}
