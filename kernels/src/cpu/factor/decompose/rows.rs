//! A matrix whose rows are padded with zeros to whole vectors, and the loops along them.

use std::marker::PhantomData;
use std::ops::Range;

use crate::Result;
use crate::cpu::grid::Grid;
use crate::cpu::number::Real;
use crate::cpu::simd::{MAX_LANES, Vector};
use crate::pool::Scratch;

pub(super) struct Rows<T> {
    memory: Scratch,
    pub(super) count: usize,
    pub(super) len: usize,
    stride: usize,
    element: PhantomData<T>,
}

impl<T: Real> Rows<T> {
    pub(super) fn zeros(count: usize, len: usize) -> Result<Self> {
        // An odd number of cache lines keeps rows out of each other's cache sets.
        let stride = len.next_multiple_of(MAX_LANES) | if len < 64 { 0 } else { MAX_LANES };
        let memory = Scratch::of::<T>(count.saturating_mul(stride))?;
        let mut rows = Self { memory, count, len, stride, element: PhantomData };
        rows.all_mut().fill(T::ZERO);
        Ok(rows)
    }

    /// There are no more rows than columns.
    pub(super) fn identity(count: usize, len: usize) -> Result<Self> {
        let mut rows = Self::zeros(count, len)?;
        (0..count).for_each(|at| rows.row_mut(at)[at] = T::ONE);
        Ok(rows)
    }

    /// Every row, with its padding.
    pub(super) fn all_mut(&mut self) -> &mut [T] {
        // SAFETY: the memory is this matrix's own, and the pool's is always initialised.
        unsafe { std::slice::from_raw_parts_mut(self.memory.start(), self.count * self.stride) }
    }

    pub(super) fn row(&self, row: usize) -> &[T] {
        assert!(row < self.count);
        // SAFETY: as for `all_mut`.
        unsafe { std::slice::from_raw_parts(self.start(row), self.len) }
    }

    pub(super) fn row_mut(&mut self, row: usize) -> &mut [T] {
        let (start, len) = (row * self.stride, self.len);
        &mut self.all_mut()[start..start + len]
    }

    pub(super) fn swap(&mut self, first: usize, later: usize) {
        let stride = self.stride;
        let (before, after) = self.all_mut().split_at_mut(later * stride);
        before[first * stride..][..stride].swap_with_slice(&mut after[..stride]);
    }

    #[inline(always)]
    pub(super) fn start(&self, row: usize) -> *mut T {
        self.memory.start::<T>().wrapping_add(row * self.stride)
    }

    pub(super) fn grid(&self) -> Grid {
        Grid::dense(self.start(0), self.stride)
    }

    /// The whole vectors that cover the columns from `first` on.
    pub(super) fn span(&self, first: usize) -> Range<usize> {
        first / MAX_LANES * MAX_LANES..self.len.next_multiple_of(MAX_LANES)
    }
}

/// # Safety
///
/// Both rows must have these columns, which are whole vectors.
#[inline(always)]
pub(super) unsafe fn dot<T: Real, V: Vector<T>>(zero: V, [a, b]: [*mut T; 2], columns: &Range<usize>) -> T {
    let (mut sums, mut at) = ([zero; 4], columns.start);
    // SAFETY: the caller vouches for the columns.
    unsafe {
        while at + 4 * V::LANES <= columns.end {
            for sum in &mut sums {
                *sum = zero.load(a.add(at), V::LANES).mul_add(zero.load(b.add(at), V::LANES), *sum);
                at += V::LANES;
            }
        }
        while at < columns.end {
            sums[0] = zero.load(a.add(at), V::LANES).mul_add(zero.load(b.add(at), V::LANES), sums[0]);
            at += V::LANES;
        }
    }
    ((sums[0] + sums[1]) + (sums[2] + sums[3])).sum()
}

/// Adds multiples of other rows to `row`.
///
/// # Safety
///
/// As for [`dot`], and nothing else may be using `row`.
#[inline(always)]
pub(super) unsafe fn add<T: Real, V: Vector<T>, const N: usize>(
    zero: V,
    row: *mut T,
    terms: [(T, *mut T); N],
    columns: &Range<usize>,
) {
    let mut at = columns.start;
    while at < columns.end {
        // SAFETY: the caller vouches for the columns.
        unsafe {
            let mut sum = zero.load(row.add(at), V::LANES);
            for (factor, other) in terms {
                sum = zero.splat(factor).mul_add(zero.load(other.add(at), V::LANES), sum);
            }
            sum.store(row.add(at), V::LANES);
        }
        at += V::LANES;
    }
}
