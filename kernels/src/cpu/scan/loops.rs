//! The loops of a scan over elements of type `T`, which carry values of type `A`.

use std::array::from_fn;
use std::slice::from_raw_parts;

use crate::cpu::ahead::reading_ahead;
use crate::cpu::grid::Grid;
use crate::cpu::number::Number;
use crate::cpu::simd::vectorize;

/// Takes one element into the value that is carried, and gives that as an element.
#[inline(always)]
fn step<T: Number, A: Number, const PRODUCT: bool>(carried: &mut A, element: T) -> T {
    let element = A::from_scalar(element.to_scalar());
    *carried = if PRODUCT { carried.times(element) } else { carried.plus(element) };
    T::from_scalar(carried.to_scalar())
}

/// A [`Loop`](super::Loop) for any strides, which keeps up to four rows in registers.
#[inline(never)]
pub(super) unsafe fn along<T: Number, A: Number, const PRODUCT: bool>(
    to: Grid,
    from: Grid,
    columns: usize,
    reverse: bool,
    carried: &mut [A],
) {
    #[inline(always)]
    unsafe fn abreast<T: Number, A: Number, const PRODUCT: bool, const N: usize>(
        grids: [Grid; 2],
        columns: usize,
        reverse: bool,
        carried: &mut [A; N],
    ) {
        let [(mut to, to_step), (mut from, from_step)] = grids.map(|grid| match reverse {
            true => (grid.at(0, columns - 1).start.cast::<T>(), -grid.column.cast_signed()),
            false => (grid.start.cast::<T>(), grid.column.cast_signed()),
        });
        let mut values = *carried;
        for _ in 0..columns {
            // SAFETY: the column lies inside both matrices.
            unsafe {
                let elements: [T; N] = from_fn(|row| *from.add(row * grids[1].row));
                for (row, (value, element)) in values.iter_mut().zip(elements).enumerate() {
                    *to.add(row * grids[0].row) = step::<T, A, PRODUCT>(value, element);
                }
            }
            (to, from) = (to.wrapping_offset(to_step), from.wrapping_offset(from_step));
        }
        *carried = values;
    }
    let (rows, at) = (carried.len(), |row: usize| [to.at(row, 0), from.at(row, 0)]);
    // A sum of integers waits for nothing, and memory serves one row at a time best.
    if !PRODUCT && !T::HELD.is_float() && !reverse && (to.column, from.column) == (1, 1) && columns >= 32 {
        for (row, value) in carried.iter_mut().enumerate() {
            let (to, from, mut sum) = (to.row_start::<T>(row), from.row_start::<T>(row), *value);
            // SAFETY: the caller vouches for the rows.
            unsafe {
                reading_ahead(
                    columns,
                    |at| *from.add(at),
                    |at, element| *to.add(at) = step::<T, A, false>(&mut sum, element),
                )
            };
            *value = sum;
        }
        return;
    }
    let (fours, rest) = carried.as_chunks_mut::<4>();
    let (pair, last) = rest.as_chunks_mut::<2>();
    // SAFETY: the caller vouches for the rows.
    unsafe {
        for (index, four) in fours.iter_mut().enumerate() {
            abreast::<T, A, PRODUCT, 4>(at(4 * index), columns, reverse, four);
        }
        if let [pair] = pair {
            abreast::<T, A, PRODUCT, 2>(at(rows & !3), columns, reverse, pair);
        }
        if let [last] = last {
            abreast::<T, A, PRODUCT, 1>(at(rows - 1), columns, reverse, std::array::from_mut(last));
        }
    }
}

/// A [`Loop`](super::Loop) for columns that are slices, in which each lane of a vector has a row of its own.
pub(super) unsafe fn across<T: Number, A: Number, const PRODUCT: bool>(
    to: Grid,
    from: Grid,
    columns: usize,
    reverse: bool,
    carried: &mut [A],
) {
    const LANES: usize = 8;
    let (groups, rest) = carried.as_chunks_mut::<LANES>();
    let whole = LANES * groups.len();
    // SAFETY: the caller vouches for the columns.
    unsafe {
        vectorize!(i32, |_zero| for (index, carried) in groups.iter_mut().enumerate() {
            let (to, from, mut values) = (to.transposed(), from.transposed(), *carried);
            for at in 0..columns {
                let at = if reverse { columns - 1 - at } else { at };
                let mut elements = from.row_start::<T>(at).cast::<[T; LANES]>().add(index).read();
                for (element, value) in elements.iter_mut().zip(&mut values) {
                    *element = step::<T, A, PRODUCT>(value, *element);
                }
                to.row_start::<T>(at).cast::<[T; LANES]>().add(index).write(elements);
            }
            *carried = values;
        });
        along::<T, A, PRODUCT>(to.at(whole, 0), from.at(whole, 0), columns, reverse, rest);
    }
}

/// The sum of `len` adjacent elements, which is a multiple of 16.
pub(super) unsafe fn total<T: Number, A: Number>(from: *const u8, len: usize) -> A {
    // SAFETY: the caller vouches for the elements.
    unsafe {
        vectorize!(i32, |_zero| {
            let mut sums = [A::ZERO; 16];
            for run in from_raw_parts(from.cast::<T>(), len).as_chunks::<16>().0 {
                for (sum, &element) in sums.iter_mut().zip(run) {
                    step::<T, A, false>(sum, element);
                }
            }
            sums.into_iter().fold(A::ZERO, A::plus)
        })
    }
}
