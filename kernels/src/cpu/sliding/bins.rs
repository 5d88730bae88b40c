//! Pooling over bins that differ in size. Each position of the result reads a box of the source, whose bounds are
//! listed for each axis. The lanes hold items of the batch, if there are enough of them.

use std::ops::Range;

use super::bin_loops::{Boxes, Span};
use super::boxes::{Edge, transfer_box};
use super::frame::{Frame, Images, offset, unravel};
use crate::cpu::grid::Grid;
use crate::cpu::number::{Number, held, with_held};
use crate::cpu::parallel::{split, threads_for};
use crate::cpu::simd::MAX_LANES;
use crate::ops::Binning;
use crate::pool::Scratch;
use crate::{Array, Bins, Cut, DType, Result, Sliding, Window};

/// About the most bytes in the stages of a tile.
const STAGE_BYTES: usize = 128 << 10;
/// The most positions along one axis of a tile, so that their spans stay in the first-level cache.
const LONGEST_TILE: usize = 512;
/// Fewer items than this are taken one at a time.
const FEWEST_LANES: usize = 6;

pub(crate) fn pool_bins(out: &mut Array, x: &Array, bins: &Bins, binning: Binning) -> Result<()> {
    let frame =
        Frame::new([x, out, out], &Window { axes: bins.axes, along: [Sliding::NONE; 3] }, None, false);
    let cut = |axis: usize| (axis + bins.axes.len()).checked_sub(3).map_or(Cut::Even(1), |at| bins.along[at]);
    let task = Task { frame, cuts: [0, 1, 2].map(cut), binning };
    with_held!(x.dtype(), T => match task.frame.items {
        FEWEST_LANES.. => task.run::<T, MAX_LANES>(),
        _ => task.run::<T, 1>(),
    })
}

struct Task {
    frame: Frame,
    cuts: [Cut; 3],
    binning: Binning,
}

impl Task {
    fn is_backward(&self) -> bool {
        self.binning == Binning::MeanGradient
    }

    /// The positions of the source that one of the result reads, along an axis.
    fn reads(&self, axis: usize, at: usize) -> Range<usize> {
        let (cut, source, result) =
            (&self.cuts[axis], self.frame.source.size[axis], self.frame.result.size[axis]);
        if self.is_backward() { cut.holding(result, source, at) } else { cut.bin(source, at) }
    }

    /// At least the positions of the source that `len` neighbours in the result read.
    fn most_read(&self, axis: usize, len: usize) -> usize {
        let (source, result) = (self.frame.source.size[axis], self.frame.result.size[axis]);
        let read = match (self.cuts[axis], self.is_backward()) {
            (Cut::Even(_), _) => (len * source).div_ceil(result) + 1,
            (Cut::Windows { sliding, .. }, false) => (len - 1) * sliding.stride + sliding.size,
            (Cut::Windows { sliding, .. }, true) => (len - 1 + sliding.size).div_ceil(sliding.stride),
        };
        read.min(source)
    }

    /// The size of a tile of the result, which with what it reads has about this many `positions`. Rows stay long.
    fn tile(&self, positions: usize) -> [usize; 3] {
        let mut tile = self.frame.result.size.map(|len| len.div_ceil(len.div_ceil(LONGEST_TILE)));
        loop {
            let read = [0, 1, 2].map(|axis| self.most_read(axis, tile[axis]));
            let longest = (0..3)
                .filter(|&axis| tile[axis] > 1)
                .max_by_key(|&axis| read[axis] << (3 * (axis < 2) as u8));
            match longest.filter(|_| volume(read) + volume(tile) > positions) {
                Some(axis) => tile[axis] = tile[axis].div_ceil(2),
                None => return tile,
            }
        }
    }

    /// Lists the spans of a tile's `positions` along an axis, and gives all that they read.
    fn list(&self, axis: usize, positions: Range<usize>, spans: &mut [Span]) -> Range<usize> {
        let (first, len) = (self.reads(axis, positions.start).start, self.frame.source.size[axis]);
        let mut last = first;
        for (span, at) in spans.iter_mut().zip(positions) {
            let Range { start, end } = self.reads(axis, at);
            let divisor = match (self.binning, self.cuts[axis]) {
                (Binning::Mean, cut @ Cut::Windows { .. }) => cut.divisor(len, at),
                _ => end - start,
            };
            (*span, last) = (Span { start: start - first, end: end - first, divisor }, end);
        }
        first..last
    }

    fn run<T: Number + PartialOrd, const LANES: usize>(&self) -> Result<()> {
        let Frame { ref source, ref result, items, outer, .. } = self.frame;
        let work = (volume(source.size) + volume(result.size)).saturating_mul(items * outer * 4);
        let stacks = items.div_ceil(LANES);
        let share = (volume(source.size) + volume(result.size)) / threads_for(work).div_ceil(stacks * outer);
        let tile = self.tile(share.min(STAGE_BYTES / LANES / size_of::<T>()));
        let tiles = [0, 1, 2].map(|axis| result.size[axis].div_ceil(tile[axis]));
        let most_read = [0, 1, 2].map(|axis| self.most_read(axis, tile[axis]));
        let [staged, written] = [source, result].map(|images| held(images.grid.dtype));

        // A thread's units follow each other in the batch first, so that they share their spans.
        split(volume(tiles) * outer * stacks, work, |units| {
            let (from, to) =
                (Scratch::of::<[T; LANES]>(volume(most_read))?, Scratch::of::<[T; LANES]>(volume(tile))?);
            let room = tile.iter().chain(&most_read).copied().fold(1, usize::max);
            let memory = Scratch::of::<Span>(3 * room)?;
            // SAFETY: the memory holds this many, and zeros are valid in both.
            let all = unsafe {
                from.start::<[T; LANES]>().write_bytes(0, volume(most_read));
                memory.start::<Span>().write_bytes(0, 3 * room);
                std::slice::from_raw_parts_mut(memory.start::<Span>(), 3 * room)
            };
            let (mut listed, mut read) = ([usize::MAX; 3], [0, 0, 0].map(|at| at..at));
            let divisors = Scratch::of::<T>(3 * room)?;
            for unit in units {
                let [index, outer, stack] = unravel(unit, [volume(tiles), outer, stacks]);
                let (which, item) = (unravel(index, tiles), stack * LANES);
                let corner = [0, 1, 2].map(|axis| which[axis] * tile[axis]);
                let size = [0, 1, 2].map(|axis| tile[axis].min(result.size[axis] - corner[axis]));
                for axis in (0..3).filter(|&axis| listed[axis] != which[axis]) {
                    read[axis] =
                        self.list(axis, corner[axis]..corner[axis] + size[axis], &mut all[axis * room..]);
                    assert!(read[axis].len() <= most_read[axis]);
                    for (at, bin) in read[axis].clone().enumerate().filter(|_| self.is_backward()) {
                        let divisor = T::of(self.cuts[axis].divisor(result.size[axis], bin) as f64);
                        // SAFETY: the memory has `room` for each axis.
                        unsafe { divisors.start::<T>().add(axis * room + at).write(divisor) };
                    }
                }
                listed = which;
                let (origin, extent) =
                    (read.clone().map(|read| read.start), read.clone().map(|read| read.len()));
                let lanes = LANES.min(items - item);
                let image = source.at(0, outer, item).skip(offset(origin, source.steps));
                let is_in_place = image.dtype == staged
                    && !self.is_backward()
                    && (LANES == 1 || (source.item == 1 && lanes == LANES));
                let boxes = Boxes::<T, LANES> {
                    from: if is_in_place { image.start.cast() } else { from.start() },
                    steps: if is_in_place { source.steps } else { steps_of(extent, LANES) },
                    spans: [0, 1, 2].map(|axis| &all[axis * room..][..size[axis]]),
                };
                // SAFETY: the frame describes the arrays, the stages have room for a tile and for what it reads, the
                // spans keep within that, and no other unit has these positions of the result.
                unsafe {
                    if !is_in_place && !extent.contains(&0) {
                        let stage = Grid { dtype: staged, ..Grid::dense(from.start::<T>(), 0) };
                        transfer_box(stage, image, edges(extent, [lanes, LANES], source));
                    }
                    match self.binning {
                        _ if const { !matches!(T::HELD, DType::F32 | DType::F64) } => {
                            boxes.maxima(to.start())
                        }
                        Binning::Mean => boxes.means(to.start()),
                        Binning::MeanGradient => {
                            let of = |axis: usize| divisors.start::<T>().add(axis * room);
                            boxes.divide(
                                [0, 1, 2].map(|axis| std::slice::from_raw_parts(of(axis), extent[axis])),
                            );
                            boxes.sums(to.start());
                        }
                        Binning::Max => boxes.maxima(to.start()),
                        Binning::PositionOfMax => boxes.positions_of_maxima(to.start(), origin, source.size),
                    }
                    let stage = Grid { dtype: written, ..Grid::dense(to.start::<T>(), 0) };
                    let edges = edges(size, [lanes, LANES], result).map(Edge::reversed);
                    transfer_box(result.at(0, outer, item).skip(offset(corner, result.steps)), stage, edges);
                }
            }
            Ok(())
        })
    }
}

fn volume(size: [usize; 3]) -> usize {
    size.into_iter().fold(1, usize::saturating_mul)
}

/// Those of a stage of this size, whose lanes are innermost.
fn steps_of(size: [usize; 3], depth: usize) -> [usize; 3] {
    [size[1] * size[2] * depth, size[2] * depth, depth]
}

/// Those of a copy of `lanes` items into such a stage.
fn edges(size: [usize; 3], [lanes, depth]: [usize; 2], images: &Images) -> [Edge; 5] {
    let edge =
        |axis: usize| Edge { len: size[axis], to: steps_of(size, depth)[axis], from: images.steps[axis] };
    [
        Edge { len: lanes, to: 1, from: images.item },
        edge(2),
        edge(1),
        edge(0),
        Edge { len: 1, to: 0, from: 0 },
    ]
}
