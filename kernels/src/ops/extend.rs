//! Padding that is copied from the array itself.

use super::check_axis;
use crate::backend::Backend;
use crate::error::ensure;
use crate::{Array, Dims, Error, Result};

/// New positions at one end of an axis, which copy evenly spaced old ones.
#[derive(Clone, Copy, Debug)]
pub struct Margin {
    /// How many there are.
    pub len: usize,
    /// The old position that the first of them copies.
    pub first: usize,
    /// How much further along the axis each next one looks.
    pub step: i8,
}

impl Margin {
    /// The old position that this new one copies.
    #[inline]
    pub fn source(self, at: usize) -> usize {
        self.first.wrapping_add(at.wrapping_mul(isize::from(self.step).cast_unsigned()))
    }

    fn lies_within(self, len: usize) -> bool {
        let last = self.first as i128 + (self.len as i128 - 1) * i128::from(self.step);
        self.len == 0 || (self.first < len && (0..len as i128).contains(&last))
    }
}

/// A copy with a margin before `axis` and one after it, or `None` if the back end leaves it to the caller to gather that.
pub fn extend(x: &Array, axis: usize, margins: [Margin; 2]) -> Result<Option<Array>> {
    check_axis("pad_with", x, axis)?;
    let (mut dims, len) = (Dims::from(x.dims()), x.dims()[axis]);
    for margin in margins {
        ensure!(margin.lies_within(len), "an axis of size {len} cannot fill a margin of {}", margin.len);
        dims[axis] = dims[axis].checked_add(margin.len).ok_or(Error::TooLarge)?;
    }
    let Some(kernel) = x.place().extend() else { return Ok(None) };
    Array::allocate(&dims, x.dtype(), x.place())?.filled_by(|out| kernel(out, x, axis, margins)).map(Some)
}
