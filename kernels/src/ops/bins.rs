//! Pooling over bins that differ in size, as adaptive pooling has them.

use std::ops::Range;

use super::sliding::{LARGEST_CELL, MOST_PADDING, are_space, is_usual};
use super::{check_dims, check_dtype};
use crate::backend::Backend;
use crate::error::ensure;
use crate::{Array, DType, Dims, Result, Sliding};

/// How an axis is cut into bins, which may overlap.
#[derive(Clone, Copy, Debug)]
pub enum Cut {
    /// Into this many. Each has all the positions that its equal share of the axis touches.
    Even(usize),
    /// Into the parts of these windows that lie on the axis.
    Windows {
        /// The windows. No kernel takes dilated ones.
        sliding: Sliding,
        /// How much of the padding on each side counts as zeros in a mean. The rest is left out.
        counted: [usize; 2],
    },
}

/// The positions of `to` that position `at` of `from` touches, if both cover the same length.
fn touched(at: usize, from: usize, to: usize) -> Range<usize> {
    at * to / from..((at + 1) * to).div_ceil(from)
}

impl Cut {
    /// The bins on an axis of `len`, or `None` if there are none or their bounds overflow.
    fn count(&self, len: usize) -> Option<usize> {
        match *self {
            Self::Even(count) => len.checked_mul(count).filter(|&product| product > 0).map(|_| count),
            Self::Windows { sliding, .. } => sliding.count(len),
        }
    }

    /// The positions from the first of a bin to its last.
    pub(crate) fn bin(&self, len: usize, at: usize) -> Range<usize> {
        match *self {
            Self::Even(count) => touched(at, count, len),
            Self::Windows { sliding: Sliding { size, stride, padding, .. }, .. } => {
                let clipped = |padded: usize| padded.saturating_sub(padding[0]).min(len);
                clipped(at * stride)..clipped(at * stride + size)
            }
        }
    }

    /// What the sum of a bin is divided by.
    pub(crate) fn divisor(&self, len: usize, at: usize) -> usize {
        match *self {
            Self::Even(_) => self.bin(len, at).len(),
            Self::Windows { sliding: Sliding { size, stride, padding, .. }, counted } => {
                let taps_before = |padded: usize| padded.saturating_sub(at * stride).min(size);
                taps_before(padding[0] + len + counted[1].min(padding[1]))
                    - taps_before(padding[0].saturating_sub(counted[0]))
            }
        }
    }

    /// Those of the `count` bins that have this position.
    pub(crate) fn holding(&self, len: usize, count: usize, position: usize) -> Range<usize> {
        match *self {
            Self::Even(_) => touched(position, len, count),
            Self::Windows { sliding: Sliding { size, stride, padding, .. }, .. } => {
                let end = count.min((position + padding[0]) / stride + 1);
                end.min((position + padding[0] + 1).saturating_sub(size).div_ceil(stride))..end
            }
        }
    }

    /// At least the positions in a bin, and at least the bins that have one position.
    pub(crate) fn longest(&self, len: usize) -> [usize; 2] {
        let most = |from: usize, to: usize| (to.div_ceil(from) + 1).min(to);
        match *self {
            Self::Even(count) => [most(count, len), most(len, count)],
            Self::Windows { sliding, .. } => [sliding.size, sliding.size.div_ceil(sliding.stride)],
        }
    }

    fn suits_kernels(&self) -> bool {
        match *self {
            Self::Even(_) => true,
            Self::Windows { sliding: Sliding { size, stride, padding, dilation }, .. } => {
                dilation == 1
                    && stride <= LARGEST_CELL
                    && padding.iter().all(|&len| len < size.min(MOST_PADDING))
            }
        }
    }
}

/// Bins along one, two or three axes. All other axes pass through.
#[derive(Clone, Copy, Debug)]
pub struct Bins {
    /// The axes, by position.
    pub axes: Dims,
    /// How each is cut. Those past the last axis are ignored.
    pub along: [Cut; 3],
}

/// What the kernel of bins computes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Binning {
    Mean,
    MeanGradient,
    Max,
    PositionOfMax,
}

impl Bins {
    /// Whether the kernels take these bins on `x`. Otherwise the caller composes the result.
    pub fn has_kernels(&self, x: &Array) -> bool {
        is_usual(x) && x.place().slides() && self.pooled(x.dims()).is_some()
    }

    /// The sizes of the result for an input of `dims`, if the bins are valid there and suit the kernels.
    fn pooled(&self, dims: &[usize]) -> Option<Dims> {
        let (mut pooled, mut sizes) = (Dims::from(dims), [1usize; 3]);
        for (&axis, cut) in self.axes.iter().zip(&self.along) {
            let len = *dims.get(axis)?;
            pooled[axis] = cut.count(len).filter(|_| cut.suits_kernels())?;
            let [bin, holding] = cut.longest(len);
            sizes.iter_mut().zip([bin, holding, len]).for_each(|(all, len)| *all = all.saturating_mul(len));
        }
        // A stage holds whole bins, and their sums are not blocked.
        let [bin, holding, positions] = sizes;
        let fits = bin.max(holding) <= 16 * LARGEST_CELL && i32::try_from(positions).is_ok();
        (fits && are_space(&self.axes) && !dims.contains(&0)).then_some(pooled)
    }

    fn result_dims(&self, dims: &[usize]) -> Result<Dims> {
        let pooled = self.pooled(dims);
        ensure!(pooled.is_some(), "pool: no kernel takes {self:?} over sizes {dims:?}");
        Ok(pooled.unwrap_or_default())
    }

    fn run(&self, x: &Array, dims: &[usize], binning: Binning) -> Result<Array> {
        check_dtype("pool", x.dtype(), x.dtype().is_float() || binning == Binning::Max)?;
        let dtype = if binning == Binning::PositionOfMax { DType::I32 } else { x.dtype() };
        Array::allocate(dims, dtype, x.place())?.filled_by(|out| x.place().pool_bins(out, x, self, binning))
    }

    /// The mean of each bin.
    pub fn means(&self, x: &Array) -> Result<Array> {
        self.run(x, &self.result_dims(x.dims())?, Binning::Mean)
    }

    /// The gradient of the input of [`means`](Self::means), which has sizes `dims`.
    pub fn means_gradient(&self, upstream: &Array, dims: &[usize]) -> Result<Array> {
        check_dims("pool", upstream, &self.result_dims(dims)?)?;
        self.run(upstream, dims, Binning::MeanGradient)
    }

    /// The largest element of each bin, or NaN.
    pub fn maxima(&self, x: &Array) -> Result<Array> {
        self.run(x, &self.result_dims(x.dims())?, Binning::Max)
    }

    /// Where the first of each bin's [`maxima`](Self::maxima) is, among floats: an `i32` that counts the positions of
    /// the bins' axes in row-major order.
    pub fn positions_of_maxima(&self, x: &Array) -> Result<Array> {
        self.run(x, &self.result_dims(x.dims())?, Binning::PositionOfMax)
    }
}
