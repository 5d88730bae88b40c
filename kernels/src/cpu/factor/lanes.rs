//! Several matrices at once, one in each lane of a vector of `f64`. No lane's result may depend on the others, since
//! the number of threads decides which matrices go together.

use std::ops::Range;

use crate::cpu::grid::Grid;
use crate::cpu::number::Real;
use crate::cpu::simd::Floats;
use crate::plan::offset_at;
use crate::{Array, DType};

/// The most lanes of `f64`.
pub(super) const LANES: usize = 8;

/// The matrices of an array.
#[derive(Clone, Copy)]
pub(super) struct Batch<'a> {
    first: Grid,
    dims: &'a [usize],
    strides: &'a [usize],
}

impl<'a> Batch<'a> {
    pub(super) fn of(array: &'a Array) -> Self {
        let rank = array.dims().len() - 2;
        Self {
            first: Grid::matrix(array, 0),
            dims: &array.dims()[..rank],
            strides: &array.layout().strides()[..rank],
        }
    }

    pub(super) fn one(first: Grid) -> Self {
        Self { first, dims: &[], strides: &[] }
    }

    pub(super) fn transposed(self) -> Self {
        Self { first: self.first.transposed(), ..self }
    }

    #[inline(always)]
    pub(super) fn at(&self, index: usize) -> Grid {
        self.first.skip(offset_at(index, self.dims, self.strides))
    }
}

/// A matrix whose entries are vectors.
#[derive(Clone, Copy)]
pub(super) struct Table<V> {
    pub(super) start: *mut V,
    pub(super) width: usize,
}

impl<V: Floats<f64>> Table<V> {
    #[inline(always)]
    pub(super) fn at(self, row: usize, column: usize) -> *mut f64 {
        self.start.cast::<f64>().wrapping_add((row * self.width + column) * V::LANES)
    }

    /// # Safety
    ///
    /// Every lane of the entry must have been written.
    #[inline(always)]
    pub(super) unsafe fn get(self, row: usize, column: usize) -> V {
        // SAFETY: the caller vouches for the entry, and a table is made only beside a vector.
        unsafe { V::zero().load(self.at(row, column), V::LANES) }
    }

    #[inline(always)]
    pub(super) unsafe fn set(self, row: usize, column: usize, value: V) {
        // SAFETY: the caller vouches for the entry.
        unsafe { value.store(self.at(row, column), V::LANES) }
    }

    /// Copies the first `len` entries of a matrix's row into one lane of the same row here, from column `first` on.
    #[inline(always)]
    pub(super) unsafe fn put<T: Real>(self, lane: usize, [row, first]: [usize; 2], from: Grid, len: usize) {
        for j in 0..len {
            // SAFETY: the caller vouches for both rows.
            unsafe {
                *self.at(row, first + j).add(lane) = (*from.row_start::<T>(row).add(j * from.column)).to_f64()
            };
        }
    }

    /// Undoes [`put`](Self::put), into a matrix whose rows are slices.
    #[inline(always)]
    pub(super) unsafe fn take<T: Real>(self, lane: usize, [row, first]: [usize; 2], to: Grid, len: usize) {
        for j in 0..len {
            // SAFETY: the caller vouches for both rows.
            unsafe { *to.row_start::<T>(row).add(j) = T::of(*self.at(row, first + j).add(lane)) };
        }
    }

    /// The part whose first entry is at this row and column.
    #[inline(always)]
    pub(super) fn part(self, row: usize, column: usize) -> Self {
        Self { start: self.at(row, column).cast(), ..self }
    }

    /// A table of another width, in the memory that follows this many rows.
    #[inline(always)]
    pub(super) fn after(self, rows: usize, width: usize) -> Self {
        Self { width, ..self.part(rows, 0) }
    }

    /// Reads a matrix of `f32` or `f64` into each lane. Idle lanes repeat the last.
    #[inline(always)]
    pub(super) unsafe fn load(self, group: Group, from: Batch<'_>, size: [usize; 2]) {
        let run = if from.first.dtype == DType::F64 { exchange::<f64, true> } else { exchange::<f32, true> };
        // SAFETY: the caller vouches for the matrices, and for the table's size.
        unsafe { run(self.at(0, 0), [self.width, V::LANES], group, &from, size) }
    }

    /// Undoes [`load`](Self::load).
    #[inline(always)]
    pub(super) unsafe fn store(self, group: Group, to: Batch<'_>, size: [usize; 2]) {
        let run = if to.first.dtype == DType::F64 { exchange::<f64, false> } else { exchange::<f32, false> };
        // SAFETY: as for `load`, and nothing else is using the matrices.
        unsafe { run(self.at(0, 0), [self.width, V::LANES], group, &to, size) }
    }

    #[inline(always)]
    pub(super) unsafe fn set_identity(self, zero: V, [rows, columns]: [usize; 2]) {
        for row in 0..rows {
            // SAFETY: the caller vouches for the table's size.
            unsafe {
                // As a call of `memset`, which the compiler would make of it, a short row takes longer.
                let zero = std::hint::black_box(zero);
                for column in 0..columns {
                    self.set(row, column, zero);
                }
                self.set(row, row, zero.splat(1.0));
            }
        }
    }

    /// Multiplies each entry by `factor`. A zero comes out as `+0`, so that its sign cannot depend on other lanes.
    #[inline(always)]
    pub(super) unsafe fn scale(self, [rows, columns]: [usize; 2], factor: V) {
        for row in 0..rows {
            for column in 0..columns {
                // SAFETY: the caller has filled the table.
                unsafe { self.set(row, column, self.get(row, column) * factor + factor.splat(0.0)) };
            }
        }
    }
}

/// The matrices of a batch that go through the lanes together.
#[derive(Clone, Copy)]
pub(super) struct Group {
    pub(super) first: usize,
    pub(super) count: usize,
}

#[inline(always)]
pub(super) fn groups(Range { start, end }: Range<usize>, lanes: usize) -> impl Iterator<Item = Group> {
    (start..end).step_by(lanes).map(move |first| Group { first, count: lanes.min(end - first) })
}

/// Copies a group of matrices into the lanes of a table, or out of them.
#[inline(never)]
unsafe fn exchange<T: Real, const LOADS: bool>(
    table: *mut f64,
    [width, lanes]: [usize; 2],
    Group { first, count }: Group,
    matrices: &Batch<'_>,
    [rows, columns]: [usize; 2],
) {
    // Two lanes at a time halve the cost of loops that are this short. Every vector has an even number.
    for lane in (0..if LOADS { lanes } else { count }).step_by(2) {
        let [one, other] = [lane, lane + 1].map(|lane| matrices.at(first + lane.min(count - 1)));
        for row in 0..rows {
            for column in 0..columns {
                // SAFETY: the caller vouches for the matrices and the table.
                unsafe {
                    let entries = table.add((row * width + column) * lanes + lane).cast::<[f64; 2]>();
                    let at = row * one.row + column * one.column;
                    let (one, other) = (one.start.cast::<T>().add(at), other.start.cast::<T>().add(at));
                    if LOADS {
                        *entries = [(*one).to_f64(), (*other).to_f64()];
                    } else {
                        (*other, *one) = (T::of((*entries)[1]), T::of((*entries)[0]));
                    }
                }
            }
        }
    }
}

/// The first lane that holds 1, where the others hold 0.
#[inline(always)]
pub(super) fn first_lane<V: Floats<f64>>(flags: V) -> Option<usize> {
    if flags.sum() == 0.0 {
        return None;
    }
    let mut lanes = [0.0; LANES];
    // SAFETY: the array holds a whole vector.
    unsafe { flags.store(lanes.as_mut_ptr(), V::LANES) };
    lanes.iter().position(|&flag| flag != 0.0)
}
