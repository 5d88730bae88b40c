//! Matrices in raw memory, and the one routine that moves and converts them.

use half::f16;
use half::slice::HalfFloatSliceExt;

use super::number::{Number, widened};
use super::prefetch;
use super::simd::{each_vector, vectorize};
use crate::dtype::with_element;
use crate::plan::Matrix;
use crate::{Array, DType, Element};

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

/// Copies a matrix of `size` rows and columns, and casts it if the types differ. A narrow source type can only
/// be cast to the type it widens to, and half precision also to `f64`.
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
    let routine: unsafe fn(Grid, Grid, [usize; 2]) = match (from.dtype, to.dtype) {
        (a, b) if a == b => match a.size() {
            4 => copy_words,
            8 => convert::<i64, i64>,
            2 => copy_halves,
            _ => convert::<u8, u8>,
        },
        (DType::F16, DType::F64) => convert::<f16, f64>,
        (DType::BF16, DType::F64) => convert::<half::bf16, f64>,
        (DType::F16, _) | (DType::F32, DType::F16) if to.column == 1 && from.column == 1 => convert_f16,
        (DType::F16, _) => convert::<f16, f32>,
        (DType::BF16, _) => convert::<half::bf16, f32>,
        (DType::I32, _) => convert::<i32, i64>,
        (DType::U8, _) => convert::<u8, i64>,
        (DType::F32, DType::F16) => round_to_f16,
        (DType::F32, DType::BF16) => round_to_bf16,
        (DType::F32, target) => with_element!(target, E => convert::<f32, E>),
        (DType::F64, target) => with_element!(target, E => convert::<f64, E>),
        (DType::I64, target) => with_element!(target, E => convert::<i64, E>),
        (DType::Bool, target) => with_element!(target, E => convert::<u8, E>),
    };
    let wide = widened(from.dtype);
    assert!(
        from.dtype == to.dtype
            || from.dtype == wide
            || to.dtype == wide
            || (wide, to.dtype) == (DType::F32, DType::F64)
    );
    // SAFETY: the routine matches the element types, and the caller vouches for the rest.
    unsafe { routine(to, from, size) }
}

/// Applies `cast` to each element. As [`transfer`], with element types of the sizes of `A` and `B`.
#[inline(always)]
unsafe fn each<A: Copy, B>(
    mut to: Grid,
    mut from: Grid,
    [mut rows, mut columns]: [usize; 2],
    cast: impl Fn(A) -> B,
) {
    if columns < 8 && rows > columns {
        (to, from, rows, columns) = (to.transposed(), from.transposed(), columns, rows);
    }
    for row in 0..rows {
        let (target, source) = (to.row_start::<B>(row), from.row_start::<A>(row));
        for column in 0..columns {
            // SAFETY: the position lies inside both matrices.
            unsafe { target.add(column * to.column).write(cast(source.add(column * from.column).read())) };
        }
    }
}

unsafe fn convert<A: Element, B: Element>(to: Grid, from: Grid, size: [usize; 2]) {
    // SAFETY: as for `transfer`.
    unsafe { each(to, from, size, |element: A| B::from_scalar(element.to_scalar())) }
}

/// From `f32`, which needs none of the care that [`Element::from_scalar`] takes to round once.
unsafe fn round_to_f16(to: Grid, from: Grid, size: [usize; 2]) {
    // SAFETY: as for `transfer`.
    unsafe { each(to, from, size, f16::from_f32) }
}

/// As [`round_to_f16`].
unsafe fn round_to_bf16(to: Grid, from: Grid, size: [usize; 2]) {
    // SAFETY: as for `transfer`.
    unsafe { each(to, from, size, half::bf16::from_f32) }
}

unsafe fn copy_halves(to: Grid, from: Grid, size: [usize; 2]) {
    // SAFETY: as for `transfer`.
    unsafe { each(to, from, size, |bits: u16| bits) }
}

/// Rows of adjacent elements, between `f16` and `f32`, with the processor's instructions for that.
unsafe fn convert_f16(to: Grid, from: Grid, [rows, columns]: [usize; 2]) {
    use std::slice::{from_raw_parts, from_raw_parts_mut};
    for row in 0..rows {
        // SAFETY: as for `transfer`.
        unsafe {
            if to.dtype == DType::F16 {
                from_raw_parts_mut(to.row_start::<f16>(row), columns)
                    .convert_from_f32_slice(from_raw_parts(from.row_start(row), columns));
            } else {
                from_raw_parts(from.row_start::<f16>(row), columns)
                    .convert_to_f32_slice(from_raw_parts_mut(to.row_start(row), columns));
            }
        }
    }
}

/// Four-byte elements, which are worth a loop for each common pattern of strides.
unsafe fn copy_words(to: Grid, from: Grid, [rows, columns]: [usize; 2]) {
    // SAFETY: as for `transfer`; every loop stays inside `rows` and `columns`, and vectors only move bits.
    unsafe {
        match (to.column, from.column) {
            (1, 1) if columns >= 16 => vectorize!(f32, |_zero| copy_rows::<16>(to, from, rows, columns)),
            (1, 1) if columns >= 4 => copy_rows::<4>(to, from, rows, columns),
            (1, 0) => vectorize!(f32, |zero| for row in 0..rows {
                let (to, value) = (to.row_start::<f32>(row), zero.splat(*from.row_start(row)));
                each_vector!(zero, columns, |at, n| value.store(to.add(at), n));
            }),
            #[cfg(target_arch = "x86_64")]
            (1, _) if from.row == 1 && super::transpose::accepts([rows, columns]) => {
                super::transpose::transpose(to, from, [rows, columns]);
            }
            // A constant stride lets the compiler use vectors. This one is common in convolution and pooling.
            (1, 2) if columns >= 8 => vectorize!(f32, |_zero| for row in 0..rows {
                let (to, from) = (to.row_start::<u32>(row), from.row_start::<u32>(row));
                for at in (0..columns).step_by(8).map(|at| at.min(columns - 8)) {
                    let run = from.add(2 * at).cast::<[u32; 15]>().read();
                    to.add(at)
                        .cast::<[u32; 8]>()
                        .write([run[0], run[2], run[4], run[6], run[8], run[10], run[12], run[14]]);
                }
            }),
            _ => convert::<i32, i32>(to, from, [rows, columns]),
        }
    }
}

/// Copies rows of at least `N` adjacent words, `N` at a time. A row's last piece overlaps the one before, since
/// masked stores are slow on some processors.
#[inline(always)]
unsafe fn copy_rows<const N: usize>(to: Grid, from: Grid, rows: usize, columns: usize) {
    let lead = |grid: Grid| prefetch::lead(grid, columns);
    // The processor foresees stores to one long run by itself.
    let leads = (lead(from), (rows > 1 && to.row > 2 * columns).then(|| lead(to)));
    for row in 0..rows {
        let (to, from) = (to.row_start::<u32>(row), from.row_start::<u32>(row));
        // SAFETY: as for `transfer`; each piece ends within its row.
        let copy = |at: usize| unsafe { *to.add(at).cast::<[u32; N]>() = *from.add(at).cast::<[u32; N]>() };
        let mut at = 0;
        while at + N < columns {
            if N == 16 {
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
