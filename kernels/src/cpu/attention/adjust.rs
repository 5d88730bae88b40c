//! What happens to a tile of scores between their product and the softmax: the soft cap, and the bias.

use super::transfer;
use crate::DType;
use crate::cpu::grid::Grid;
use crate::cpu::math::tanh;
use crate::cpu::number::Real;
use crate::cpu::simd::{each_vector, vectorize};

/// Turns each score into `cap · tanh(score / cap)`, and writes the slopes of that function if there is room for them.
///
/// # Safety
///
/// The matrices must hold `T` in dense rows, and be of this size.
#[inline(never)]
pub(super) unsafe fn soft_cap<T: Real>(
    scores: Grid,
    [rows, columns]: [usize; 2],
    cap: f64,
    slopes: Option<Grid>,
) {
    // SAFETY: the caller vouches for the matrices.
    unsafe {
        vectorize!(T, |zero| {
            let (inverse, cap, one) =
                (zero.splat(T::of(cap.recip())), zero.splat(T::of(cap)), zero.splat(T::ONE));
            for row in 0..rows {
                let scores = scores.row_start::<T>(row);
                each_vector!(zero, columns, |at, n| {
                    let level = tanh::<T, _>(zero.load(scores.add(at), n) * inverse);
                    (level * cap).store(scores.add(at), n);
                    if let Some(slopes) = slopes {
                        ((one - level) * (one + level)).store(slopes.row_start::<T>(row).add(at), n);
                    }
                });
            }
        })
    }
}

/// Adds `bias`, of any type and layout, to the scores. A bias of -∞ gives -∞, whatever the score is.
///
/// # Safety
///
/// The matrices must be of this size, and `scores` and `room` must hold `T` in dense rows.
#[inline(never)]
pub(super) unsafe fn add_bias<T: Real>(
    scores: Grid,
    size @ [rows, columns]: [usize; 2],
    bias: Grid,
    room: Grid,
) {
    // SAFETY: the caller vouches for the matrices.
    unsafe {
        let bias = if bias.has_slices::<T>(columns) {
            bias
        } else {
            transfer(room, bias, size);
            room
        };
        vectorize!(T, |zero| {
            let hidden = zero.splat(T::of(f64::NEG_INFINITY));
            for row in 0..rows {
                let (scores, bias) = (scores.row_start::<T>(row), bias.row_start::<T>(row));
                each_vector!(zero, columns, |at, n| {
                    let term = zero.load(bias.add(at), n);
                    term.if_equal(hidden, hidden, zero.load(scores.add(at), n) + term)
                        .store(scores.add(at), n);
                });
            }
        })
    }
}

/// Whether the first element of `bias` is -∞.
///
/// # Safety
///
/// It must be readable.
#[inline]
pub(super) unsafe fn hides(bias: Grid) -> bool {
    // SAFETY: the caller vouches for the element, which is read as its own type.
    unsafe {
        match bias.dtype {
            DType::F64 => *bias.start.cast::<f64>() == f64::NEG_INFINITY,
            DType::F32 => *bias.start.cast::<f32>() == f32::NEG_INFINITY,
            DType::F16 => *bias.start.cast::<half::f16>() == half::f16::NEG_INFINITY,
            _ => *bias.start.cast::<half::bf16>() == half::bf16::NEG_INFINITY,
        }
    }
}
