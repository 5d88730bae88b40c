//! Presents pieces of a contiguous array as slices of the type that it is computed in.

use std::marker::PhantomData;
use std::ops::Range;
use std::slice;

use crate::cpu::grid::{Grid, transfer};
use crate::cpu::number::Real;
use crate::plan::Matrix;
use crate::pool::Scratch;
use crate::{Array, Result};

/// An array, and a buffer for one piece if its elements are not `T`.
pub(super) struct Pieces<'a, T> {
    array: &'a Array,
    buffer: Option<Scratch>,
    longest: usize,
    /// The piece that the buffer holds.
    held: Range<usize>,
    element: PhantomData<T>,
}

impl<'a, T: Real> Pieces<'a, T> {
    pub fn new(array: &'a Array, longest: usize) -> Result<Self> {
        assert!(array.layout().is_contiguous());
        let buffer = (array.dtype() != T::HELD).then(|| Scratch::of::<T>(longest)).transpose()?;
        Ok(Self { array, buffer, longest, held: 0..0, element: PhantomData })
    }

    fn grid(&self, piece: &Range<usize>) -> Grid {
        assert!(piece.len() <= self.longest && piece.end <= self.array.layout().count());
        Grid::of(self.array, Matrix { row: 0, column: 1 }).skip(piece.start)
    }

    /// A part of the last piece that was converted is not converted again.
    pub fn read(&mut self, piece: Range<usize>) -> &[T] {
        let (own, len) = (self.grid(&piece), piece.len());
        // SAFETY: the piece lies inside the array, and fits the buffer.
        unsafe {
            let Some(buffer) = &self.buffer else { return slice::from_raw_parts(own.start.cast(), len) };
            if piece.start < self.held.start || piece.end > self.held.end {
                transfer(Grid::dense(buffer.start::<T>(), 0), own, [1, len]);
                self.held = piece.clone();
            }
            slice::from_raw_parts(buffer.start::<T>().add(piece.start - self.held.start), len)
        }
    }

    /// Lets `fill` write every element of a piece.
    ///
    /// # Safety
    ///
    /// Nothing else may be using the piece.
    #[inline(always)]
    pub unsafe fn write(&mut self, piece: Range<usize>, fill: impl FnOnce(&mut [T])) {
        let own = self.grid(&piece);
        let start = self.buffer.as_ref().map_or(own.start.cast(), Scratch::start::<T>);
        // SAFETY: the piece lies inside the array and fits the buffer, and the pool's memory is initialised.
        unsafe {
            fill(slice::from_raw_parts_mut(start, piece.len()));
            if self.buffer.is_some() {
                transfer(own, Grid::dense(start, 0), [1, piece.len()]);
            }
        }
    }
}

/// Some records of an array of `f64`, each of which is a few of its elements.
///
/// # Safety
///
/// They must lie inside the array, `R` must be made of `f64`, and nothing else may be using them.
#[allow(clippy::mut_from_ref, reason = "threads write different parts of one fresh array")]
pub(super) unsafe fn records<R>(array: &Array, range: Range<usize>) -> &mut [R] {
    // SAFETY: the caller vouches for all of it.
    unsafe { slice::from_raw_parts_mut(array.first().cast::<R>().add(range.start), range.len()) }
}
