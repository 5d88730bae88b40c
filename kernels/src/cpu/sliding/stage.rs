//! Working memory that holds one part of some images, and the copies into it and out of it.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::boxes::{Edge, transfer_box};
use super::frame::{Images, offset, positions};
use super::reach::{Reach, Run};
use super::tiling::{GROUP, ITEM, OUTER, PLANE, Part, Tiling};
use crate::cpu::grid::Grid;
use crate::cpu::simd::MAX_LANES;
use crate::dtype::with_element;
use crate::pool::Scratch;
use crate::{DType, Element, Result, Scalar};

/// Which of a stage's axes is innermost.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Innermost {
    Lanes,
    Channels,
    Columns,
}

impl Innermost {
    /// The one that these images have, for parts of this many `items`, so that staging them takes no transpose.
    pub(super) fn as_in(images: &Images, items: usize) -> Self {
        let axes = [
            (Self::Columns, images.size[2], images.steps[2]),
            (Self::Columns, images.size[1], images.steps[1]),
            (Self::Columns, images.size[0], images.steps[0]),
            (Self::Channels, images.channels, images.channel),
            (Self::Lanes, items, images.item),
        ];
        let moving = axes.into_iter().filter(|&(_, len, stride)| len > 1 && stride > 0);
        moving.min_by_key(|&(_, _, stride)| stride).map_or(Self::Columns, |(innermost, ..)| innermost)
    }
}

/// The strides of a stage, which the tables of offsets follow.
#[derive(Clone, Copy)]
pub(super) struct Arrangement {
    reach: [Reach; 3],
    lane_axis: usize,
    depth: usize,
    channels: usize,
    innermost: Innermost,
    pub(super) lane: usize,
    pub(super) channel: usize,
    /// Those of planes, rows and columns.
    pub(super) steps: [usize; 3],
    /// The elements in all, or 0 if the images serve as their own stage.
    pub(super) len: usize,
}

impl Arrangement {
    /// For what a part reads.
    pub(super) fn of_source(tiling: &Tiling, channels: usize, innermost: Innermost) -> Self {
        let Tiling { reach, lane_axis, depth, .. } = *tiling;
        let [planes, rows, columns] = reach.map(|reach| reach.staged());
        let volume = planes * rows * columns;
        let (lane, channel, column) = match innermost {
            Innermost::Lanes => (1, volume * depth, depth),
            Innermost::Channels => (volume * channels, 1, channels),
            Innermost::Columns => {
                // An odd number of cache lines keeps the channels out of each other's cache sets.
                let channel = (volume.div_ceil(16) | 1) * 16;
                (channel * channels, channel, 1)
            }
        };
        let len = (lane * depth).max(channel * channels);
        Self {
            reach,
            lane_axis,
            depth,
            channels,
            innermost,
            lane,
            channel,
            steps: [column * columns * rows, column * columns, column],
            len,
        }
    }

    /// For a part's own positions in the result.
    pub(super) fn of_result(tiling: &Tiling, channels: usize, innermost: Innermost) -> Self {
        let mut tiling = *tiling;
        tiling.reach = tiling.reach.map(Reach::of_result);
        Self::of_source(&tiling, channels, innermost)
    }

    /// That of the images themselves, if they have this type and whole lines of the innermost axis, and so need no
    /// stage. The cells must then have no tap in the padding.
    pub(super) fn in_place_if_possible(self, tiling: &Tiling, images: &Images, dtype: DType) -> Self {
        let Images { steps, channel, .. } = *images;
        let (lane, has_lines) = match self.innermost {
            Innermost::Lanes => (1, tiling.has_lines_in(images)),
            Innermost::Channels => {
                let width = self.channels.next_multiple_of(MAX_LANES);
                (images.item, channel == 1 && images.channels.is_multiple_of(width) && tiling.has_no_gaps())
            }
            Innermost::Columns => return self,
        };
        if has_lines && images.grid.dtype == dtype && self.reach.iter().all(|reach| reach.runs() == 1) {
            return Self { lane, channel, steps, len: 0, ..self };
        }
        self
    }

    fn is_in_place(&self) -> bool {
        self.len == 0
    }

    /// That of a plane, a row and a column.
    pub(super) fn offset(&self, at: [usize; 3]) -> usize {
        offset(at, self.steps)
    }
}

pub(super) struct Stage<'a> {
    arrangement: &'a Arrangement,
    images: &'a Images,
    dtype: DType,
    memory: Scratch,
    /// The tile and the number of lanes that the padding is in place for.
    padded_for: Option<([usize; 3], usize)>,
}

impl<'a> Stage<'a> {
    /// Room for `slots` of the arrangement.
    pub(super) fn new(
        arrangement: &'a Arrangement,
        images: &'a Images,
        dtype: DType,
        slots: usize,
    ) -> Result<Self> {
        let memory = Scratch::of::<u8>(arrangement.len.saturating_mul(slots * dtype.size()))?;
        Ok(Self { arrangement, images, dtype, memory, padded_for: None })
    }

    /// Where the loops find a part from this channel on, if it is staged in this slot.
    pub(super) fn corner(&self, part: &Part, channel: usize, slot: usize) -> *mut u8 {
        let Arrangement { ref reach, len, .. } = *self.arrangement;
        if !self.arrangement.is_in_place() {
            return self.memory.start::<u8>().wrapping_add(slot * len * self.dtype.size());
        }
        let corner = [0, 1, 2].map(|axis| part.at[PLANE + axis] * reach[axis].pitch());
        self.image(part, channel).skip(offset(corner, self.images.steps)).start
    }

    fn image(&self, part: &Part, channel: usize) -> Grid {
        self.images.at(part.at[GROUP], part.at[OUTER], part.at[ITEM]).skip(channel * self.images.channel)
    }

    /// Makes sure that whatever a [`load`](Self::load) of this part leaves out holds `value`.
    pub(super) fn pad(&mut self, part: &Part, value: Scalar) {
        let Arrangement { ref reach, lane_axis, depth, innermost, channel, steps, len, .. } =
            *self.arrangement;
        let (tile, size) = ([0, 1, 2].map(|axis| part.at[PLANE + axis]), self.images.size);
        let last = self.padded_for.replace((tile, part.lanes));
        let overhangs = |axis: usize| {
            [0, part.lanes - 1]
                .iter()
                .any(|&lane| reach[axis].overhangs(part.tile(axis, lane_axis, lane), size[axis]))
        };
        if self.arrangement.is_in_place() || last == Some((tile, part.lanes)) {
            return;
        }
        if last.is_none_or(|(_, lanes)| lanes > part.lanes) {
            self.fill(0..len, value);
        } else if innermost == Innermost::Lanes
            && lane_axis < PLANE
            && reach.iter().all(|reach| reach.runs() == 1)
        {
            // What is loaded is one run of each row.
            let runs @ [planes, rows, columns] =
                [0, 1, 2].map(|axis| reach[axis].run(tile[axis], 0, size[axis]));
            let (corner, mut end) = (offset(runs.map(|run| run.in_stage), steps), 0);
            for at in positions([self.arrangement.channels, planes.len, rows.len]).filter(|_| columns.len > 0)
            {
                let start = corner + offset(at, [channel, steps[0], steps[1]]);
                self.fill(end..start, value);
                end = start + columns.len * steps[2];
            }
            self.fill(end..len, value);
        } else if part.lanes < depth || (0..3).any(overhangs) {
            self.fill(0..len, value);
        }
    }

    fn fill(&self, range: Range<usize>, value: Scalar) {
        assert!(range.end <= self.arrangement.len);
        // SAFETY: the memory holds that many elements of that type.
        with_element!(self.dtype, E => unsafe {
            let start = self.memory.start::<E>().add(range.start);
            std::slice::from_raw_parts_mut(start.cast::<MaybeUninit<E>>(), range.len())
                .fill(MaybeUninit::new(E::from_scalar(value)))
        })
    }

    /// Copies these channels of a part to the first slot.
    ///
    /// # Safety
    ///
    /// The images must be valid and have the part and the channels, which must fit the arrangement.
    pub(super) unsafe fn load(&self, part: &Part, channels: Range<usize>) {
        // SAFETY: each box lies within both.
        self.each_box(part, channels, 0, |stage, image, edges| unsafe { transfer_box(stage, image, edges) });
    }

    /// The reverse of [`load`](Self::load), from any slot.
    ///
    /// # Safety
    ///
    /// As for `load`, and nothing else may be using that part of the images.
    pub(super) unsafe fn store(&self, part: &Part, channels: Range<usize>, slot: usize) {
        // SAFETY: each box lies within both.
        self.each_box(part, channels, slot, |stage, image, edges| unsafe {
            transfer_box(image, stage, edges.map(Edge::reversed))
        });
    }

    /// Visits the corners in the stage and in the images, and the edges as for a load, of each box that they share.
    fn each_box(
        &self,
        part: &Part,
        channels: Range<usize>,
        slot: usize,
        visit: impl Fn(Grid, Grid, [Edge; 5]),
    ) {
        if self.arrangement.is_in_place() {
            return;
        }
        let Arrangement { ref reach, lane_axis, lane, channel, steps, .. } = *self.arrangement;
        let stage = Grid { start: self.corner(part, 0, slot), dtype: self.dtype, row: 0, column: 0 };
        let (images, image) = (self.images, self.image(part, channels.start));
        let (apart, is_band) = match lane_axis {
            GROUP => (images.group, false),
            ITEM => (images.item, false),
            _ => (reach[lane_axis - PLANE].pitch() * images.steps[lane_axis - PLANE], true),
        };
        for which in positions(reach.map(|reach| reach.runs())) {
            let runs = |lane: usize| {
                [0, 1, 2].map(|axis| {
                    reach[axis].run(part.tile(axis, lane_axis, lane), which[axis], images.size[axis])
                })
            };
            let outline = |runs: [Run; 3]| runs.map(|run| (run.in_stage, run.len));
            let mut first = 0;
            while first < part.lanes {
                // The bands at the image's edges have less of it than the others.
                let all = runs(first);
                let other = || (first + 1..part.lanes).find(|&lane| outline(runs(lane)) != outline(all));
                let end = is_band.then(other).flatten().unwrap_or(part.lanes);
                if all.iter().all(|run| run.len > 0) {
                    let edge =
                        |axis: usize| Edge { len: all[axis].len, to: steps[axis], from: images.steps[axis] };
                    visit(
                        stage.skip(offset(all.map(|run| run.in_stage), steps) + first * lane),
                        image.skip(offset(all.map(|run| run.in_image), images.steps)),
                        [
                            Edge { len: end - first, to: lane, from: apart },
                            edge(2),
                            edge(1),
                            edge(0),
                            Edge { len: channels.len(), to: channel, from: images.channel },
                        ],
                    );
                }
                first = end;
            }
        }
    }
}
