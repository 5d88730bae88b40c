//! The precompiled loop behind each step of a program, for each type that is computed in.

use super::forms::{Call, Loop, Routine, Value};
use super::forms::{arrays, dividing, elements, framed, light, of_vectors, reversed, routine, vectors};
use crate::cpu::math;
use crate::cpu::number::{Number, with_held};
use crate::cpu::simd::{Floats, Precision};
use crate::{Binary, DType, Unary};

macro_rules! loops {
    ($find:ident $Enum:ident $($(#[$doc:meta])* $Op:ident $name:ident($class:ident) -> $Out:ident {
        example: $example:tt,
        cpu: [$($($Type:ident)|+ => $form:expr),+ $(,)?],
        $($rest:tt)*
    })*) => {
        fn $find(op: $Enum, dtype: DType) -> Routine {
            match (op, dtype) {
                $($($(($Enum::$Op, <$Type>::HELD) => {
                    #[allow(dead_code, reason = "not every form names its type")]
                    type E = $Type;
                    results_are!($Out);
                    $form
                })+)+)*
                _ => unreachable!("the record of `{}` has no loop for {dtype}", op.name()),
            }
        }
    };
}

/// Defines `out!()`, which unlike an alias can name a generic parameter.
macro_rules! results_are {
    ($Out:ident) => {
        #[allow(unused_macros, reason = "not every form names the type of its results")]
        macro_rules! out {
            () => {
                $Out
            };
        }
    };
}

shapewise_functions::unary_functions!(loops, of_one Unary);
shapewise_functions::binary_functions!(loops, of_two Binary);

/// The loop for an operand of this [`held`](crate::cpu::number::held) type.
#[inline]
pub(super) fn unary(op: Unary, dtype: DType) -> Routine {
    match (op, dtype) {
        (Unary::Not, DType::Bool) => {
            type E = u8;
            results_are!(E);
            arrays!(|x| x ^ 1)
        }
        (_, DType::U8) => of_one(op, u8::HELD),
        _ => of_one(op, dtype),
    }
}

/// As [`unary`].
#[inline]
pub(super) fn binary(op: Binary, dtype: DType) -> Routine {
    of_two(op, if dtype == DType::U8 { u8::HELD } else { dtype })
}

/// The loop of a function that changes only the sign bit, for half precision as it is stored.
pub(super) fn sign_of_half(op: Unary) -> Option<Routine> {
    type E = i32;
    results_are!(u16);
    match op {
        Unary::Neg => Some(arrays!(|x: u16| x ^ 0x8000)),
        Unary::Abs => Some(arrays!(|x: u16| x & 0x7fff)),
        _ => None,
    }
}

/// `x.max(low).min(high)` for integers, which no sequence takes.
pub(super) fn clamp(dtype: DType) -> Routine {
    fn of<E: Number + Ord>() -> Routine {
        results_are!(E);
        arrays!(|x, low, high| x.max(low).min(high))
    }
    match dtype {
        DType::I64 => of::<i64>(),
        DType::I32 => of::<i32>(),
        _ => of::<u8>(),
    }
}

pub(super) fn select(dtype: DType) -> Routine {
    use std::hint::select_unpredictable as pick;
    fn of<E: Number>() -> Routine {
        results_are!(E);
        arrays!(|mask: u8, x: E, y: E| pick(mask != 0, x, y))
    }
    with_held!(dtype, E => of::<E>())
}

/// Runs the loop of a [`Function`](crate::Function). It gets copies of arguments that repeat, or that are `out`.
///
/// # Safety
///
/// As for a [`Loop`].
pub(super) unsafe fn custom<E: Number>(
    run: impl Fn(&mut [E], [&[E]; 2]),
    out: *mut E,
    [a, b]: [Value; 2],
    len: usize,
) {
    const PIECE: usize = 256;
    if [a, b].iter().all(|value| value.step == 1 && value.start != out.cast_const().cast()) {
        // SAFETY: the caller vouches for `len` elements of each, and the output is apart from both.
        return unsafe {
            run(
                std::slice::from_raw_parts_mut(out, len),
                [a, b].map(|value| std::slice::from_raw_parts(value.at(0), len)),
            )
        };
    }
    let mut copies = [[E::ZERO; PIECE]; 2];
    let distinct = if (a.start, a.step) == (b.start, b.step) { 1 } else { 2 };
    for start in (0..len).step_by(PIECE) {
        let count = PIECE.min(len - start);
        // SAFETY: the caller vouches for `len` elements of each, and nothing else refers to the output meanwhile.
        unsafe {
            for (copy, value) in copies[..distinct].iter_mut().zip([a, b]) {
                match value.step {
                    0 => copy[..count].fill(*value.at(0)),
                    _ => copy[..count].copy_from_slice(std::slice::from_raw_parts(value.at(start), count)),
                }
            }
            let out = std::slice::from_raw_parts_mut(out.add(start), count);
            run(out, [&copies[0][..count], &copies[distinct - 1][..count]]);
        }
    }
}
