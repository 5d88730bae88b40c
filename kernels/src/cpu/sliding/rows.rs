//! Pooling straight from the rows of images, with the lanes along them. It spares the transposes of a stage where the
//! rows are slices and the window moves along them by one or two.

use std::ops::Range;

use super::frame::{Frame, unravel};
use crate::cpu::grid::Grid;
use crate::cpu::number::Number;
use crate::cpu::parallel::split;
use crate::cpu::simd::{MAX_LANES, Vector, vectorize};
use crate::{DType, Result, Sliding};

/// About the positions of the result in one unit of work.
const UNIT: usize = 4096;

/// The means or the maxima of the windows, if their rows suit.
///
/// # Safety
///
/// The frame must describe valid arrays, and nothing else may be using the result.
pub(super) unsafe fn pool_rows(frame: &Frame, is_mean: bool) -> Option<Result<()>> {
    let (Frame { source, result, along, .. }, dtype) = (frame, frame.source.grid.dtype);
    let are_slices = source.grid.column == 1 && result.grid.column == 1;
    let is_near = along[2].stride <= 2 && along.iter().all(|along| along.dilation == 1);
    // The windows that overhang a row are taken one at a time.
    let inside = inside(&along[2], source.size[2]).len();
    let is_wide = inside >= MAX_LANES && inside >= 8 * (result.size[2] - inside);
    if !(are_slices && is_near && is_wide && matches!(dtype, DType::F32 | DType::F64)) {
        return None;
    }
    let [planes, rows, columns] = result.size;
    let (height, across) = ((UNIT / columns).clamp(1, rows), (columns / UNIT).max(1));
    let down = rows.div_ceil(height);
    // Images that are smaller than a unit are taken several at a time.
    let depth = (UNIT / (rows * columns)).clamp(1, frame.items);
    let stacks = frame.items.div_ceil(depth);
    Some(split(frame.outer * stacks * planes * down * across, frame.work() / 2, |units| {
        for unit in units {
            let (sheet, row, part) = (unit / (down * across), unit / across % down * height, unit % across);
            let [outer, stack, plane] = unravel(sheet, [frame.outer, stacks, planes]);
            let (item, covered) = (stack * depth, covered(&along[0], plane, source.size[0]));
            let block = Block {
                frame,
                from: source.at(0, outer, item).skip(covered.start * source.steps[0]),
                to: result.at(0, outer, item).skip(plane * result.steps[0]),
                planes: covered.len(),
                items: depth.min(frame.items - item),
                rows: row..rows.min(row + height),
                columns: part * columns / across..(part + 1) * columns / across,
            };
            // SAFETY: the block lies within the images, and no other unit has its results.
            unsafe { if dtype == DType::F32 { block.run::<f32>(is_mean) } else { block.run::<f64>(is_mean) } }
        }
        Ok(())
    }))
}

/// The windows that have no padding, on an axis of `len`.
fn inside(&Sliding { size, stride, padding: [padding, _], .. }: &Sliding, len: usize) -> Range<usize> {
    padding.div_ceil(stride)..(len + padding).checked_sub(size).map_or(0, |room| room / stride + 1)
}

/// The positions that a window has on an axis of `len`.
#[inline(always)]
fn covered(
    &Sliding { size, stride, padding: [padding, _], .. }: &Sliding,
    window: usize,
    len: usize,
) -> Range<usize> {
    (window * stride).saturating_sub(padding)..len.min((window * stride + size).saturating_sub(padding))
}

/// Some rows and columns of one plane of the result, in each of a few images.
struct Block<'a> {
    frame: &'a Frame,
    from: Grid,
    to: Grid,
    /// How many planes of the source its windows cover.
    planes: usize,
    items: usize,
    rows: Range<usize>,
    columns: Range<usize>,
}

impl Block<'_> {
    unsafe fn run<T: Number>(&self, is_mean: bool) {
        // SAFETY: as for `pool_rows`.
        unsafe {
            vectorize!(T, |zero| match (is_mean, self.frame.along[2].stride) {
                (true, 1) => self.pool::<T, _, true, 1>(zero),
                (true, _) => self.pool::<T, _, true, 2>(zero),
                (false, 1) => self.pool::<T, _, false, 1>(zero),
                (false, _) => self.pool::<T, _, false, 2>(zero),
            })
        }
    }

    #[inline(always)]
    unsafe fn pool<T: Number, V: Vector<T>, const MEAN: bool, const STRIDE: usize>(&self, zero: V) {
        let Frame { source, result, along: [_, down, across], .. } = *self.frame;
        let inside = inside(&across, source.size[2]);
        let mut vectors = inside.start.max(self.columns.start)..inside.end.min(self.columns.end);
        if vectors.len() < V::LANES {
            vectors = self.columns.end..self.columns.end;
        }
        let start = if MEAN { zero } else { zero.splat(T::of(f64::NEG_INFINITY)) };
        let count = zero.splat(T::of(self.frame.taps() as f64));
        for item in 0..self.items {
            for row in self.rows.clone() {
                let (from, rows) = (self.from.skip(item * source.item), covered(&down, row, source.size[1]));
                let to = self.to.skip(item * result.item).row_start::<T>(row);
                // SAFETY: each window keeps to the positions that it covers.
                unsafe {
                    let mut column = vectors.start;
                    while column < vectors.end {
                        // The last vector overlaps the one before.
                        column = column.min(vectors.end - V::LANES);
                        let mut all = start;
                        for plane in 0..self.planes {
                            let corner = plane * source.steps[0] + column * STRIDE - across.padding[0];
                            for row in rows.clone() {
                                let first = from.row_start::<T>(row).add(corner);
                                for tap in 0..across.size {
                                    let x = every::<T, V, STRIDE>(zero, first.add(tap));
                                    all = if MEAN { all + x } else { x.maximum(all) };
                                }
                            }
                        }
                        if MEAN { all / count } else { all }.store(to.add(column), V::LANES);
                        column += V::LANES;
                    }
                    for edge in [self.columns.start..vectors.start, vectors.end..self.columns.end] {
                        for column in edge {
                            let mut all = start;
                            for plane in 0..self.planes {
                                for row in rows.clone() {
                                    let first = from.row_start::<T>(row).add(plane * source.steps[0]);
                                    for at in covered(&across, column, source.size[2]) {
                                        let x = zero.splat(*first.add(at));
                                        all = if MEAN { all + x } else { x.maximum(all) };
                                    }
                                }
                            }
                            *to.add(column) = if MEAN { all / count } else { all }.head();
                        }
                    }
                }
            }
        }
    }
}

/// A vector of every `STRIDE`th element, which reads nothing past the last of them.
#[inline(always)]
unsafe fn every<T: Number, V: Vector<T>, const STRIDE: usize>(zero: V, from: *const T) -> V {
    // SAFETY: the caller vouches for the elements from the first to the last.
    unsafe {
        if STRIDE == 1 {
            return zero.load(from, V::LANES);
        }
        let (mut halves, mut lanes) = ([[T::ZERO; MAX_LANES]; 2], [T::ZERO; MAX_LANES]);
        zero.load(from, V::LANES).store(halves[0].as_mut_ptr(), V::LANES);
        zero.load(from.add(V::LANES - 1), V::LANES).store(halves[1].as_mut_ptr(), V::LANES);
        // With whole vectors to pick from, the compiler makes shuffles of this.
        for lane in 0..V::LANES / 2 {
            (lanes[lane], lanes[V::LANES / 2 + lane]) = (halves[0][2 * lane], halves[1][2 * lane + 1]);
        }
        zero.load(lanes.as_ptr(), V::LANES)
    }
}
