//! A convolution's weights, and their copy into rows of lanes.

use std::ops::Range;

use super::frame::{self, Frame, unravel};
use crate::cpu::grid::{Grid, transfer};
use crate::plan::Matrix;
use crate::{Array, Dims, Result};

pub(super) struct Filters {
    /// The first tap of the first pair of channels. In a flat window, its columns are the taps.
    grid: Grid,
    /// The planes, rows and columns of a window, and the strides between them.
    size: [usize; 3],
    steps: [usize; 3],
    /// The strides between groups, and between the channels of the source and of the result.
    pub(super) group: usize,
    source: usize,
    pub(super) result: usize,
    /// Whether the taps of the source's channels are evenly spaced, one channel after another.
    is_flat: bool,
    /// Whether those of one channel are.
    has_flat_windows: bool,
    /// What the grid points into, unless that is the weight itself.
    _copy: Option<Array>,
}

impl Filters {
    /// `weight` is `[out, in, window..]`, and `backward` its `out` are the source's channels. If panels of the result's
    /// channels will be packed `often`, a weight that is slow to pack is first copied into a better order.
    pub(super) fn new(weight: &Array, frame: &Frame, backward: bool, often: bool) -> Result<Self> {
        let filters = Self::of(weight, frame, backward);
        let reads_runs = [filters.source, filters.result].contains(&1)
            || (filters.is_flat && filters.grid.column == 1 && !backward);
        if reads_runs || !often {
            return Ok(filters);
        }
        let rank = weight.dims().len();
        let inputs_last: Dims = [0].into_iter().chain(2..rank).chain([1]).collect();
        let copy = weight.view(weight.layout().permute(&inputs_last)).copy()?;
        let restored: Dims = [0, rank - 1].into_iter().chain(1..rank - 1).collect();
        let copy = copy.view(copy.layout().permute(&restored));
        let filters = Self::of(&copy, frame, backward);
        Ok(Self { _copy: Some(copy), ..filters })
    }

    fn of(weight: &Array, frame: &Frame, backward: bool) -> Self {
        let (strides, size) = (weight.layout().strides(), frame.along.map(|along| along.size));
        let (source, result) = if backward { (strides[0], strides[1]) } else { (strides[1], strides[0]) };
        let mut steps = [0; 3];
        steps[5 - strides.len()..].copy_from_slice(&strides[2..]);
        let mut moving = (0..3).filter(|&axis| size[axis] > 1);
        let column = moving.next_back().map_or(source, |axis| steps[axis]);
        let has_flat_windows =
            moving.all(|axis| steps[axis] == column * size[axis + 1..].iter().product::<usize>());
        let is_flat = has_flat_windows && (frame.source.channels == 1 || source == column * frame.taps());
        let group = strides[0] * (weight.dims()[0] / frame.groups);
        Self {
            grid: Grid::of(weight, Matrix { row: 0, column }),
            size,
            steps,
            group,
            source,
            result,
            is_flat,
            has_flat_windows,
            _copy: None,
        }
    }

    /// Fills a row of `to` for each of these `taps`, channel after channel of the source. The weights of the first
    /// lane are `offset` on, and those of the others `apart`.
    ///
    /// # Safety
    ///
    /// Those weights must exist, and `to` must have room for them.
    pub(super) unsafe fn pack(
        &self,
        to: Grid,
        [offset, apart, lanes]: [usize; 3],
        channels: &Range<usize>,
        taps: &[usize],
    ) {
        let from = self.grid.skip(offset + channels.start * self.source);
        // SAFETY: the caller vouches for both sides.
        unsafe {
            let (is_whole, by_tap) =
                (taps.len() == self.size.iter().product(), Grid { row: from.column, column: apart, ..from });
            if is_whole && self.is_flat {
                return transfer(to, by_tap, [channels.len() * taps.len(), lanes]);
            }
            if is_whole && self.has_flat_windows && from.column == 1 && taps.len() >= 4 {
                for channel in 0..channels.len() {
                    transfer(
                        to.at(channel * taps.len(), 0),
                        by_tap.skip(channel * self.source),
                        [taps.len(), lanes],
                    );
                }
                return;
            }
            for (at, &tap) in taps.iter().enumerate() {
                let from = Grid {
                    row: self.source,
                    column: apart,
                    ..from.skip(frame::offset(unravel(tap, self.size), self.steps))
                };
                transfer(Grid { row: to.row * taps.len(), ..to.at(at, 0) }, from, [channels.len(), lanes]);
            }
        }
    }
}
