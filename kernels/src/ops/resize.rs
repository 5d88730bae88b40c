//! Resizing along a few axes, and its transpose.

use super::{check_axis, check_dtype};
use crate::backend::Backend;
use crate::error::ensure;
use crate::plan::{Interpolation, Stretch, Taps};
use crate::{Array, AxisSet, DType, Result, Scalar};
use std::ops::Range;

/// The most axes that are resized or sampled at once.
pub const MAX_SPACE: usize = 3;

/// A resize along the axes whose sizes change. It is linear, and its transpose is its gradient.
#[derive(Clone, Copy, Debug)]
pub struct Resize {
    /// The settings.
    pub by: Interpolation,
    /// Whether this is the transpose of the resize that goes from the result's sizes to the operand's.
    pub transposed: bool,
}

impl Resize {
    /// `x` with the sizes `dims`. Bytes are blended as `f32`, and rounded once.
    pub fn run(self, x: &Array, dims: &[usize]) -> Result<Array> {
        let dtype = x.dtype();
        ensure!(dims.len() == x.dims().len(), "resize: sizes {:?} cannot become {dims:?}", x.dims());
        check_dtype("resize", dtype, self.picks() || dtype.is_float() || dtype == DType::U8)?;
        let axes = Self::changed(x.dims(), dims);
        let Some(first) = axes.iter().next() else { return x.copy() };
        check_axis("resize", x, first)?;
        ensure!(axes.len() <= MAX_SPACE, "resize: at most {MAX_SPACE} axes may change");
        if x.layout().count() == 0 {
            ensure!(self.transposed || dims.contains(&0), "resize: an empty axis has nothing to read");
            return Array::full(dims, Scalar::Int(0), dtype, x.place());
        }
        Array::allocate(dims, dtype, x.place())?.filled_by(|out| x.place().resize(out, x, self))
    }

    /// Whether each element of the result is one of the operand's.
    pub(crate) fn picks(self) -> bool {
        self.by.filter.taps() == 1 && !self.transposed
    }

    pub(crate) fn changed(old: &[usize], new: &[usize]) -> AxisSet {
        (0..old.len()).filter(|&axis| old[axis] != new[axis]).collect()
    }

    /// The taps of some of the result's positions along an axis, given the operand's size there and the result's.
    pub(crate) fn taps(self, [old, new]: [usize; 2], positions: Range<usize>) -> Result<Taps> {
        let (from, to) = if self.transposed { (new, old) } else { (old, new) };
        Stretch { by: self.by, from, to }.taps(positions, self.transposed)
    }
}
