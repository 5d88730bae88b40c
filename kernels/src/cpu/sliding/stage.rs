//! Working memory that holds one part of some images, and the copies into it and out of it.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::boxes::{Edge, transfer_box};
use super::frame::Images;
use super::reach::{Reach, Run};
use super::tiling::{COLUMN, GROUP, ITEM, OUTER, Part, ROW, Tiling};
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
            (Self::Columns, images.size[1], images.grid.column),
            (Self::Columns, images.size[0], images.grid.row),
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
    reach: [Reach; 2],
    lane_axis: usize,
    depth: usize,
    channels: usize,
    innermost: Innermost,
    pub(super) lane: usize,
    pub(super) channel: usize,
    pub(super) row: usize,
    pub(super) column: usize,
    /// The elements in all, or 0 if the images serve as their own stage.
    pub(super) len: usize,
}

impl Arrangement {
    /// For what a part reads.
    pub(super) fn of_source(tiling: &Tiling, channels: usize, innermost: Innermost) -> Self {
        let Tiling { reach, lane_axis, depth, .. } = *tiling;
        let (rows, columns) = (reach[0].staged(), reach[1].staged());
        let (lane, channel, column) = match innermost {
            Innermost::Lanes => (1, rows * columns * depth, depth),
            Innermost::Channels => (rows * columns * channels, 1, channels),
            Innermost::Columns => {
                // An odd number of cache lines keeps the planes out of each other's cache sets.
                let plane = ((rows * columns).div_ceil(16) | 1) * 16;
                (plane * channels, plane, 1)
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
            row: column * columns,
            column,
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
        let Images { grid: Grid { row, column, .. }, channel, .. } = *images;
        let (lane, has_lines) = match self.innermost {
            Innermost::Lanes => (1, tiling.has_lines_in(images)),
            Innermost::Channels => {
                let width = self.channels.next_multiple_of(MAX_LANES);
                (images.item, channel == 1 && images.channels.is_multiple_of(width) && tiling.has_no_gaps())
            }
            Innermost::Columns => return self,
        };
        if has_lines && images.grid.dtype == dtype && self.reach.iter().all(|reach| reach.runs() == 1) {
            return Self { lane, channel, row, column, len: 0, ..self };
        }
        self
    }

    fn is_in_place(&self) -> bool {
        self.len == 0
    }

    /// That of a row and a column.
    pub(super) fn offset(&self, [row, column]: [usize; 2]) -> usize {
        row * self.row + column * self.column
    }
}

pub(super) struct Stage<'a> {
    arrangement: &'a Arrangement,
    images: &'a Images,
    dtype: DType,
    memory: Scratch,
    /// The tile and the number of lanes that the padding is in place for.
    padded_for: Option<[usize; 3]>,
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
        self.image(part, channel)
            .at(part.at[ROW] * reach[0].pitch(), part.at[COLUMN] * reach[1].pitch())
            .start
    }

    fn image(&self, part: &Part, channel: usize) -> Grid {
        self.images.at(part.at[GROUP], part.at[OUTER], part.at[ITEM]).skip(channel * self.images.channel)
    }

    /// Makes sure that whatever a [`load`](Self::load) of this part leaves out holds `value`.
    pub(super) fn pad(&mut self, part: &Part, value: Scalar) {
        let Arrangement { ref reach, lane_axis, depth, innermost, channel, row, column, len, .. } =
            *self.arrangement;
        let (key, size) = ([part.at[ROW], part.at[COLUMN], part.lanes], self.images.size);
        let last = self.padded_for.replace(key);
        let overhangs = |axis: usize| {
            let (first, more) =
                (part.at[ROW + axis], if lane_axis == ROW + axis { part.lanes - 1 } else { 0 });
            [first, first + more].iter().any(|&tile| reach[axis].overhangs(tile, size[axis]))
        };
        if self.arrangement.is_in_place() || last == Some(key) {
            return;
        }
        if last.is_none_or(|last| last[2] > part.lanes) {
            self.fill(0..len, value);
        } else if innermost == Innermost::Lanes
            && lane_axis < ROW
            && reach.iter().all(|reach| reach.runs() == 1)
        {
            // What is loaded is one run of each row.
            let [rows, columns] = [0, 1].map(|axis| reach[axis].run(part.at[ROW + axis], 0, size[axis]));
            let (corner, mut end) = (self.arrangement.offset([rows.in_stage, columns.in_stage]), 0);
            for plane in (0..self.arrangement.channels).filter(|_| columns.len > 0) {
                for start in (0..rows.len).map(|at| plane * channel + corner + at * row) {
                    self.fill(end..start, value);
                    end = start + columns.len * column;
                }
            }
            self.fill(end..len, value);
        } else if part.lanes < depth || overhangs(0) || overhangs(1) {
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
            transfer_box(image, stage, edges.map(|Edge { len, to, from }| Edge { len, to: from, from: to }))
        });
    }

    /// Visits the corners in the stage and in the images, and the edges as for a load, of each box that they share.
    fn each_box(
        &self,
        part: &Part,
        channels: Range<usize>,
        slot: usize,
        visit: impl Fn(Grid, Grid, [Edge; 4]),
    ) {
        if self.arrangement.is_in_place() {
            return;
        }
        let Arrangement { ref reach, lane_axis, lane, channel, row, column, .. } = *self.arrangement;
        let stage = Grid { start: self.corner(part, 0, slot), dtype: self.dtype, row, column };
        let (images, image) = (self.images, self.image(part, channels.start));
        let (apart, is_band) = match lane_axis {
            GROUP => (images.group, false),
            ITEM => (images.item, false),
            ROW => (reach[0].pitch() * image.row, true),
            _ => (reach[1].pitch() * image.column, true),
        };
        for pair in
            (0..reach[0].runs()).flat_map(|down| (0..reach[1].runs()).map(move |across| [down, across]))
        {
            let runs = |lane: usize| {
                [0, 1].map(|axis| {
                    let tile = part.at[ROW + axis] + if lane_axis == ROW + axis { lane } else { 0 };
                    reach[axis].run(tile, pair[axis], images.size[axis])
                })
            };
            let outline = |runs: [Run; 2]| runs.map(|run| (run.in_stage, run.len));
            let mut first = 0;
            while first < part.lanes {
                // The bands at the image's edges have less of it than the others.
                let both @ [rows, columns] = runs(first);
                let other = || (first + 1..part.lanes).find(|&lane| outline(runs(lane)) != outline(both));
                let end = is_band.then(other).flatten().unwrap_or(part.lanes);
                if rows.len > 0 && columns.len > 0 {
                    visit(
                        stage.at(rows.in_stage, columns.in_stage).skip(first * lane),
                        image.at(rows.in_image, columns.in_image),
                        [
                            Edge { len: end - first, to: lane, from: apart },
                            Edge { len: columns.len, to: column, from: image.column },
                            Edge { len: rows.len, to: row, from: image.row },
                            Edge { len: channels.len(), to: channel, from: images.channel },
                        ],
                    );
                }
                first = end;
            }
        }
    }
}
