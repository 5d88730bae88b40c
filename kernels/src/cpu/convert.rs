//! Casts between rows of adjacent elements, of any two types.

use half::{bf16, f16};

use super::grid::Grid;
use super::simd::{Floats, Stored, each_group, vectorize};
use crate::dtype::with_element;
use crate::rounding::BeforeHalf;
use crate::{DType, Element};

/// As [`transfer`](super::grid::transfer), for matrices whose rows are slices.
pub(super) type Cast = unsafe fn(Grid, Grid, [usize; 2]);

/// Runs `$body` with `$E` bound to `$dtype`, which is not of half precision.
macro_rules! with_plain {
    ($dtype:expr, $E:ident => $body:expr) => {
        with_element!(@ $dtype, $E, $body, F32 | F16 | BF16 => f32, F64 => f64, I32 => i32, I64 => i64, U8 => u8, Bool => bool)
    };
}

/// The routine for two types that differ.
#[inline]
pub(super) fn between(from: DType, to: DType) -> Cast {
    use DType::{BF16, F16, F32, F64, I32};
    match (from, to) {
        (F16, F32) => in_registers::<f16, f32>,
        (BF16, F32) => in_registers::<bf16, f32>,
        (F32, F16) => in_registers::<f32, f16>,
        (F32, BF16) => in_registers::<f32, bf16>,
        (F32, I32) => to_i32::<f32>,
        (F16, I32) => to_i32::<f16>,
        (BF16, I32) => to_i32::<bf16>,
        (F16 | BF16, _) | (_, F16 | BF16) => through_f32,
        (F64, I32) => double_to_i32,
        _ => with_plain!(from, A => with_plain!(to, B => plain::<A, B>)),
    }
}

/// Applies `cast` to each element, in a loop that the compiler turns into vectors.
#[inline(always)]
unsafe fn each<A: Copy, B>(to: Grid, from: Grid, [rows, columns]: [usize; 2], cast: impl Fn(A) -> B + Copy) {
    #[inline(always)]
    fn row_of<A: Copy, B>(to: &mut [B], from: &[A], cast: impl Fn(A) -> B) {
        to.iter_mut().zip(from).for_each(|(to, &from)| *to = cast(from));
    }
    // SAFETY: as for a `Cast`.
    unsafe {
        vectorize!(i32, |_zero| for row in 0..rows {
            let to = std::slice::from_raw_parts_mut(to.row_start(row), columns);
            row_of(to, std::slice::from_raw_parts(from.row_start(row), columns), cast);
        })
    }
}

unsafe fn plain<A: Element, B: Element>(to: Grid, from: Grid, size: [usize; 2]) {
    let cast = |element: A| match B::DTYPE {
        DType::Bool => B::from_scalar(crate::Scalar::Bool(element != A::default())),
        _ => B::from_scalar(element.to_scalar()),
    };
    // SAFETY: the conditions are the same.
    unsafe { each(to, from, size, cast) }
}

/// It saturates as `as` does, which the compiler would do one element at a time.
unsafe fn double_to_i32(to: Grid, from: Grid, size: [usize; 2]) {
    let cast = |x: f64| {
        let (number, least, greatest) = (if x.is_nan() { 0.0 } else { x }, i32::MIN.into(), i32::MAX.into());
        let raised = if number > least { number } else { least };
        // SAFETY: the number is within the range, and is not NaN.
        unsafe { if raised < greatest { raised } else { greatest }.to_int_unchecked::<i32>() }
    };
    // SAFETY: as for a `Cast`.
    unsafe { each(to, from, size, cast) }
}

unsafe fn to_i32<A: Stored>(to: Grid, from: Grid, [rows, columns]: [usize; 2]) {
    // SAFETY: as for a `Cast`.
    unsafe {
        vectorize!(f32, |zero| for row in 0..rows {
            let (to, from, whole) =
                (to.row_start::<i32>(row), from.row_start::<A>(row), columns - columns % zero.lanes());
            for at in (0..whole).step_by(zero.lanes()) {
                A::load(zero, from.add(at), zero.lanes()).store_i32(to.add(at));
            }
            (whole..columns).for_each(|at| *to.add(at) = i32::from_scalar((*from.add(at)).to_scalar()));
        })
    }
}

unsafe fn in_registers<A: Stored, B: Stored>(to: Grid, from: Grid, [rows, columns]: [usize; 2]) {
    // SAFETY: as for a `Cast`.
    unsafe {
        vectorize!(f32, |zero| for row in 0..rows {
            let (to, from) = (to.row_start::<B>(row), from.row_start::<A>(row));
            each_group!(zero, zero.chains(), columns, |at, n| B::store(
                A::load(zero, from.add(at), n),
                to.add(at),
                n
            ));
        })
    }
}

/// To or from half precision. The first stage keeps what the second needs to round only once.
unsafe fn through_f32(to: Grid, from: Grid, [rows, columns]: [usize; 2]) {
    const PIECE: usize = 2048;
    unsafe fn before_half<A: BeforeHalf + Copy>(to: Grid, from: Grid, size: [usize; 2]) {
        // SAFETY: as for a `Cast`.
        unsafe { each(to, from, size, A::before_half) }
    }
    let first = match from.dtype {
        DType::F64 => before_half::<f64>,
        DType::I64 => before_half::<i64>,
        DType::I32 => before_half::<i32>,
        dtype => between(dtype, DType::F32),
    };
    let (second, mut buffer) =
        (between(DType::F32, to.dtype), std::mem::MaybeUninit::<[f32; PIECE]>::uninit());
    let width = columns.min(PIECE);
    let stage = Grid::dense(buffer.as_mut_ptr().cast::<f32>(), width);
    for row in (0..rows).step_by(PIECE / width) {
        for column in (0..columns).step_by(width) {
            let size = [(PIECE / width).min(rows - row), width.min(columns - column)];
            let piece = |grid: Grid| grid.at(row, 0).skip(column);
            // SAFETY: as for a `Cast`, and the piece fits the buffer.
            unsafe {
                first(stage, piece(from), size);
                second(piece(to), stage, size);
            }
        }
    }
}
