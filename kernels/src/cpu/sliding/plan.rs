//! What a convolution and its gradients share: the choice of lanes, and the blocks of channels.

use std::ops::Range;

use super::frame::Frame;
use super::places::{Factors, Onto, Places};
use super::stage::{Arrangement, Innermost};
use super::tables::{Table, Taps};
use super::tiling::{GROUP, Part, Tiling};
use crate::Result;
use crate::cpu::number::Number;
use crate::cpu::simd::{Detected, Vector, vectorize};

/// A group with this many channels of the result has them in the lanes. Half will do if the groups are too few.
const FEWEST_LANES: usize = 8;
/// The most terms in one round of sums, so that a panel of their weights stays in the first-level cache.
const MOST_TERMS: usize = 288;
/// With more groups in a part, the rows under a window would not stay in that cache.
const LONGEST_RUN: usize = 32;

/// The source's channels are taken a chunk at a time, and the result's a panel at a time. A panel is one row of lanes:
/// several channels, or one channel of each of a part's lanes.
pub(super) struct Plan {
    pub(super) tiling: Tiling,
    /// The stage of a chunk, and that of a panel.
    pub(super) source: Arrangement,
    pub(super) result: Arrangement,
    pub(super) taps: Taps,
    /// If the lanes are the result's channels, the instruction set whose tiles are as wide as a panel.
    isa: Option<Detected>,
    /// The channels of the source and of the result.
    channels: [usize; 2],
    /// The most channels in a chunk, and in a panel.
    pub(super) chunk: usize,
    panel: usize,
}

impl Plan {
    /// Makes `wanted` pairs of a part and a panel or more, unless they would be tiny. The chunks do not depend on that,
    /// and so neither does the order of any sum over the source's channels.
    pub(super) fn new<T: Number>(frame: &Frame, wanted: usize) -> Result<Self> {
        #[inline(always)]
        fn tile_width<T: Number, V: Vector<T>>(_: V) -> usize {
            V::LANES * V::TILE
        }
        let channels @ [inputs, outputs] = [frame.source.channels, frame.result.channels];
        let isa = (outputs >= if frame.groups < FEWEST_LANES { FEWEST_LANES / 2 } else { FEWEST_LANES })
            .then(Detected::current);
        let terms = frame.taps_per_phase();
        let most =
            if isa.is_some() { (MOST_TERMS / terms).clamp(1, 128) } else { (MOST_TERMS / 4).div_ceil(terms) };
        let chunk = inputs.div_ceil(inputs.div_ceil(most));
        let (tiling, panel, innermost) = match isa {
            Some(isa) => {
                // SAFETY: no memory is touched.
                let panel = unsafe { vectorize!(in isa, T, |zero| tile_width::<T, _>(zero)) };
                let tiling = Tiling::for_panels(
                    frame,
                    chunk * size_of::<T>(),
                    wanted.div_ceil(outputs.div_ceil(panel)),
                );
                (tiling, panel, [Innermost::as_in(&frame.source, tiling.depth), Innermost::Channels])
            }
            None => {
                let bytes =
                    [chunk, if chunk < inputs { outputs } else { 1 }].map(|count| count * size_of::<T>());
                (Tiling::for_vectors(frame, bytes, LONGEST_RUN, wanted), 1, [Innermost::Lanes; 2])
            }
        };
        let mut source = Arrangement::of_source(&tiling, chunk, innermost[0]);
        if innermost[0] == Innermost::Channels && !frame.reads_padding() {
            source = source.in_place_if_possible(&tiling, &frame.source, T::HELD);
        }
        let result = Arrangement::of_result(&tiling, panel, innermost[1]);
        let taps = Taps::new(&tiling, &source, chunk)?;
        Ok(Self { tiling, source, result, taps, isa, channels, chunk, panel })
    }

    /// Whether the lanes are channels of the result.
    pub(super) fn has_result_lanes(&self) -> bool {
        self.isa.is_some()
    }

    /// The stride from lane to lane in something that has these between groups and between the result's channels.
    pub(super) fn lane_stride(&self, group: usize, channel: usize) -> usize {
        match self.tiling.lane_axis {
            _ if self.has_result_lanes() => channel,
            GROUP => group,
            _ => 0,
        }
    }

    /// The elements in a row of lanes.
    pub(super) fn pitch(&self) -> usize {
        if self.has_result_lanes() { self.panel } else { self.tiling.depth }
    }

    pub(super) fn chunks(&self) -> usize {
        self.channels[0].div_ceil(self.chunk)
    }

    pub(super) fn chunk(&self, index: usize) -> Range<usize> {
        index * self.chunk..self.channels[0].min((index + 1) * self.chunk)
    }

    pub(super) fn panels(&self) -> usize {
        self.channels[1].div_ceil(self.panel)
    }

    pub(super) fn panel(&self, index: usize) -> Range<usize> {
        index * self.panel..self.channels[1].min((index + 1) * self.panel)
    }

    /// The panels in one of `blocks` that are about equal.
    pub(super) fn block(&self, index: usize, blocks: usize) -> Range<usize> {
        index * self.panels() / blocks..(index + 1) * self.panels() / blocks
    }

    /// How many lanes of a panel are in use.
    pub(super) fn lanes(&self, part: &Part, panel: usize) -> usize {
        if self.has_result_lanes() { self.panel(panel).len() } else { part.lanes }
    }

    /// Where the cells of a whole part lie in the source's stage.
    pub(super) fn sources(&self) -> Result<Table> {
        self.cells(&self.source, self.tiling.reach.map(|reach| reach.step))
    }

    /// Where they lie in the result's.
    pub(super) fn targets(&self) -> Result<Table> {
        self.cells(&self.result, self.tiling.reach.map(|reach| reach.phases))
    }

    fn cells(&self, stage: &Arrangement, steps: [usize; 3]) -> Result<Table> {
        let Tiling { reach: [planes, rows, columns], depth, .. } = self.tiling;
        let lens = [if self.has_result_lanes() { depth } else { 1 }, planes.cells, rows.cells, columns.cells];
        let [plane, row, column] = [0, 1, 2].map(|axis| stage.steps[axis] * steps[axis]);
        Table::of_box(lens, [stage.lane, plane, row, column])
    }

    /// How many of those cells there are up to the last one that this part has.
    pub(super) fn live_cells(&self, part: &Part) -> usize {
        let before = if self.has_result_lanes() { (part.lanes - 1) * self.tiling.tile_cells() } else { 0 };
        let ([planes, rows, columns], reach) = (self.tiling.live_size(part, [0; 3]), &self.tiling.reach);
        before + ((planes - 1) * reach[1].cells + rows - 1) * reach[2].cells + columns
    }

    /// Sums the products of terms from the source's stage with rows of lanes from `factors` on.
    ///
    /// # Safety
    ///
    /// As for [`Places::lanes_by_lanes`], and `T` must be the type that the plan was made for.
    pub(super) unsafe fn multiply<T: Number>(&self, places: &Places<'_>, factors: *const u8, onto: Onto) {
        let factors = Factors { start: factors, pitch: self.pitch() };
        // SAFETY: the caller vouches for the memory, and a panel is one tile wide.
        unsafe {
            match self.isa {
                Some(isa) => places.elements_by_lanes::<T>(isa, factors, onto),
                None => places.lanes_by_lanes::<T>(factors, onto),
            }
        }
    }
}
