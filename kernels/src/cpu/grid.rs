//! Matrices in raw memory, and the one routine that moves and converts them.

use super::number::Number;
use super::simd::vectorize;
use super::{convert, prefetch};
use crate::plan::Matrix;
use crate::{Array, DType};

/// The address, element type and strides of a matrix. Its size travels apart from it.
#[derive(Clone, Copy)]
pub(crate) struct Grid {
    pub(crate) start: *mut u8,
    pub(crate) dtype: DType,
    pub(crate) row: usize,
    pub(crate) column: usize,
}

// SAFETY: a grid is only an address; each use of it is `unsafe`, and answers for races itself.
unsafe impl Sync for Grid {}

impl Grid {
    /// A matrix that starts at the first element of `array`.
    #[inline]
    pub(crate) fn of(array: &Array, Matrix { row, column }: Matrix) -> Self {
        Self { start: array.first(), dtype: array.dtype(), row, column }
    }

    /// The matrix that the last two axes of `array` make, at position `index` of the others.
    pub(crate) fn matrix(array: &Array, index: usize) -> Self {
        let (dims, strides) = (array.dims(), array.layout().strides());
        let batch = dims.len() - 2;
        Self::of(array, Matrix { row: strides[batch], column: strides[batch + 1] })
            .skip(crate::plan::offset_at(index, &dims[..batch], &strides[..batch]))
    }

    /// Rows of adjacent numbers, `row` apart.
    #[inline]
    pub(crate) fn dense<T: Number>(start: *mut T, row: usize) -> Self {
        Self { start: start.cast(), dtype: T::HELD, row, column: 1 }
    }

    /// The same strides, `elements` further on.
    #[inline]
    pub(crate) fn skip(self, elements: usize) -> Self {
        Self { start: self.start.wrapping_add(elements * self.dtype.size()), ..self }
    }

    /// The part whose first element is at this row and column.
    #[inline]
    pub(crate) fn at(self, row: usize, column: usize) -> Self {
        self.skip(row * self.row + column * self.column)
    }

    #[inline]
    pub(crate) fn transposed(self) -> Self {
        Self { row: self.column, column: self.row, ..self }
    }

    /// Whether a row of this many columns is a plain slice of `T`.
    #[inline]
    pub(crate) fn has_slices<T: Number>(self, columns: usize) -> bool {
        self.dtype == T::HELD && (self.column == 1 || columns == 1)
    }

    /// Whether this many rows and columns are one run of adjacent elements.
    #[inline]
    pub(crate) fn is_flat(self, [rows, columns]: [usize; 2]) -> bool {
        (self.column == 1 || columns == 1) && (self.row == columns || rows == 1)
    }

    #[inline(always)]
    pub(crate) fn row_start<T>(self, row: usize) -> *mut T {
        self.start.cast::<T>().wrapping_add(row * self.row)
    }
}

/// Copies a matrix of `size` rows and columns, and casts it if the types differ.
///
/// # Safety
///
/// Both matrices must be valid at that size, and must not overlap; nothing else may be using `to`.
pub(crate) unsafe fn transfer(mut to: Grid, mut from: Grid, mut size: [usize; 2]) {
    if to.is_flat(size) && (from.is_flat(size) || (from.row, from.column) == (0, 0)) {
        (to.column, from.column) = (1, usize::from(from.is_flat(size)));
        size = [1, size[0] * size[1]];
    } else if size[1] == 1 || (to.column != 1 && to.row == 1 && size[0] > 1) {
        (to, from, size) = (to.transposed(), from.transposed(), [size[1], size[0]]);
    }
    // SAFETY: the routine matches the element types, and the caller vouches for the rest.
    unsafe {
        match to.dtype.size() {
            _ if to.dtype != from.dtype => cast(to, from, size),
            4 => copy::<u32, 16, 4>(to, from, size),
            8 => copy::<u64, 8, 2>(to, from, size),
            2 => copy::<u16, 32, 8>(to, from, size),
            _ => copy::<u8, 64, 16>(to, from, size),
        }
    }
}

/// As [`transfer`], between two types. A side whose rows are not long slices passes through a buffer in which they are.
unsafe fn cast(to: Grid, from: Grid, size @ [rows, columns]: [usize; 2]) {
    const PIECE: usize = 2048;
    let run = convert::between(from.dtype, to.dtype);
    // SAFETY: as for `transfer`. Each piece lies inside both matrices, and fits the buffers.
    unsafe {
        if (to.column, from.column) == (1, 1) && (columns >= 16 || rows == 1) {
            return run(to, from, size);
        }
        let mut buffers = std::mem::MaybeUninit::<[[u64; PIECE]; 2]>::uninit();
        let [read, written] = [0, PIECE].map(|at| buffers.as_mut_ptr().cast::<u64>().add(at).cast());
        // A source that lies the other way is taken in squares, which use the whole of each cache line.
        let width = columns.min(if from.row == 1 { PIECE / rows.min(32) } else { PIECE });
        for row in (0..rows).step_by(PIECE / width) {
            for column in (0..columns).step_by(width) {
                let size = [(PIECE / width).min(rows - row), width.min(columns - column)];
                let (to, from) = (to.at(row, column), from.at(row, column));
                let near = |grid: Grid, start| Grid { start, row: size[1], column: 1, ..grid };
                let source = if from.is_flat(size) { near(from, from.start) } else { near(from, read) };
                if source.start == read {
                    transfer(source, from, size);
                }
                if to.is_flat(size) {
                    run(to, source, [1, size[0] * size[1]]);
                } else if to.column == 1 && size[1] >= 16 {
                    run(to, source, size);
                } else {
                    run(near(to, written), source, [1, size[0] * size[1]]);
                    transfer(to, near(to, written), size);
                }
            }
        }
    }
}

/// As [`transfer`], for elements that are moved as `W`. A cache line holds `LINE` of them, and a quarter of it `PART`.
unsafe fn copy<W: Copy, const LINE: usize, const PART: usize>(to: Grid, from: Grid, size: [usize; 2]) {
    let [rows, columns] = size;
    // SAFETY: as for `transfer`; every loop stays inside `rows` and `columns`.
    unsafe {
        match (to.column, from.column) {
            (1, 1) if columns >= LINE => vectorize!(f32, |_zero| copy_rows::<W, LINE>(to, from, size)),
            (1, 1) if columns >= PART => copy_rows::<W, PART>(to, from, size),
            (1, 1) if columns >= 4 => copy_rows::<W, 4>(to, from, size),
            (1, 0) if columns >= LINE => vectorize!(f32, |_zero| fill_rows::<W, LINE>(to, from, size)),
            (1, 0) if columns >= PART => fill_rows::<W, PART>(to, from, size),
            #[cfg(target_arch = "x86_64")]
            (1, 2..) if from.row == 1 && super::transpose::accepts::<W>(size) => {
                super::transpose::transpose::<W, PART>(to, from, size);
            }
            // A constant stride lets the compiler use vectors. This one is common in convolution and pooling.
            (1, 2) if columns > 8 => vectorize!(f32, |_zero| for row in 0..rows {
                let (to, from) = (to.row_start::<W>(row), from.row_start::<W>(row));
                for at in (0..columns).step_by(8).map(|at| at.min(columns - 8)) {
                    let run = from.add(2 * at).cast::<[W; 15]>().read();
                    to.add(at)
                        .cast::<[W; 8]>()
                        .write([run[0], run[2], run[4], run[6], run[8], run[10], run[12], run[14]]);
                }
            }),
            _ if columns < 8 && rows > columns => {
                copy_each::<W>(to.transposed(), from.transposed(), [columns, rows]);
            }
            _ => copy_each::<W>(to, from, size),
        }
    }
}

#[inline(never)]
unsafe fn copy_each<W: Copy>(to: Grid, from: Grid, [rows, columns]: [usize; 2]) {
    for row in 0..rows {
        let (target, source) = (to.row_start::<W>(row), from.row_start::<W>(row));
        for column in 0..columns {
            // SAFETY: the position lies inside both matrices.
            unsafe { *target.add(column * to.column) = *source.add(column * from.column) };
        }
    }
}

/// Copies rows of at least `N` adjacent elements, `N` at a time. A row's last piece overlaps the one before, since
/// masked stores are slow on some processors.
#[inline(always)]
unsafe fn copy_rows<W: Copy, const N: usize>(to: Grid, from: Grid, [rows, columns]: [usize; 2]) {
    let lead = |grid: Grid| prefetch::lead(grid, columns);
    // The processor foresees stores to one long run by itself.
    let leads = (lead(from), (rows > 1 && to.row > 2 * columns).then(|| lead(to)));
    for row in 0..rows {
        let (to, from) = (to.row_start::<W>(row), from.row_start::<W>(row));
        // SAFETY: as for `transfer`; each piece ends within its row.
        let copy = |at: usize| unsafe { *to.add(at).cast::<[W; N]>() = *from.add(at).cast::<[W; N]>() };
        let mut at = 0;
        while at + N < columns {
            if size_of::<[W; N]>() == prefetch::LINE {
                prefetch::near(from.wrapping_add(at + leads.0));
                leads.1.inspect(|lead| prefetch::near(to.wrapping_add(at + lead)));
            }
            copy(at);
            at += N;
        }
        prefetch::near(from.wrapping_add(at + leads.0));
        copy(columns - N);
    }
}

/// As [`copy_rows`], from rows that each repeat one element.
#[inline(always)]
unsafe fn fill_rows<W: Copy, const N: usize>(to: Grid, from: Grid, [rows, columns]: [usize; 2]) {
    for row in 0..rows {
        // SAFETY: as for `transfer`; each piece ends within its row.
        unsafe {
            let (to, piece) = (to.row_start::<W>(row), [*from.row_start::<W>(row); N]);
            for at in (0..columns - N).step_by(N) {
                *to.add(at).cast() = piece;
                // Left alone, the compiler would write several pieces at once with AVX-512's slow scattered stores.
                std::hint::black_box(());
            }
            *to.add(columns - N).cast() = piece;
        }
    }
}
