//! The element types that a product's loops read straight from an operand.

use half::{bf16, f16};

use crate::DType;
use crate::cpu::simd::{Floats, Stored, Vector};

/// A vector that can be loaded from elements of `S`.
pub(super) trait Reads<S>: Copy {
    /// Whether [`read_two`](Self::read_two) deals the elements out in turn.
    const DEALS: bool = false;

    /// As [`Vector::load`].
    ///
    /// # Safety
    ///
    /// That many elements must be readable.
    unsafe fn read(self, from: *const S, n: usize) -> Self;

    /// Two whole vectors: the first elements and then the rest, or the even ones and then the odd ones.
    ///
    /// # Safety
    ///
    /// That many elements must be readable.
    unsafe fn read_two(self, from: *const S) -> [Self; 2];

    /// As [`read`](Self::read), but quicker if a whole vector lies before `end`.
    ///
    /// # Safety
    ///
    /// Everything up to `end` must be readable too.
    #[inline(always)]
    unsafe fn read_before(self, from: *const S, n: usize, _end: *const S) -> Self {
        // SAFETY: the conditions are no weaker.
        unsafe { self.read(from, n) }
    }
}

macro_rules! wide {
    ($($T:ty)*) => {$(
        impl<V: Vector<$T>> Reads<$T> for V {
            #[inline(always)]
            unsafe fn read(self, from: *const $T, n: usize) -> Self {
                // SAFETY: the conditions are the same.
                unsafe { self.load(from, n) }
            }

            #[inline(always)]
            unsafe fn read_two(self, from: *const $T) -> [Self; 2] {
                // SAFETY: the caller vouches for both.
                unsafe { [self.load(from, V::LANES), self.load(from.add(V::LANES), V::LANES)] }
            }
        }
    )*};
}
wide!(f32 f64 i32 i64);

macro_rules! narrow {
    ($($S:ty: $deals:expr),*) => {$(
        impl<V: Floats> Reads<$S> for V {
            const DEALS: bool = $deals;

            #[inline(always)]
            unsafe fn read(self, from: *const $S, n: usize) -> Self {
                // SAFETY: the conditions are the same.
                unsafe { <$S as Stored>::load(self, from, n) }
            }

            #[inline(always)]
            unsafe fn read_two(self, from: *const $S) -> [Self; 2] {
                // SAFETY: the caller vouches for both.
                unsafe {
                    if !<Self as Reads<$S>>::DEALS {
                        return [self.read(from, V::LANES), self.read(from.add(V::LANES), V::LANES)];
                    }
                    // A `bf16` is the upper half of an `f32`, so each word gives two, with no work across lanes.
                    let word = |lane: usize| from.cast::<u32>().add(lane).read_unaligned();
                    [
                        self.pattern(|lane| f32::from_bits(word(lane) << 16)),
                        self.pattern(|lane| f32::from_bits(word(lane) & 0xffff_0000)),
                    ]
                }
            }

            #[inline(always)]
            unsafe fn read_before(self, from: *const $S, n: usize, end: *const $S) -> Self {
                // SAFETY: the caller vouches for whichever is read.
                unsafe {
                    match n >= V::LANES || from.wrapping_add(V::LANES) <= end {
                        true => self.read(from, V::LANES).first(n, self),
                        false => self.read(from, n),
                    }
                }
            }
        }
    )*};
}
narrow!(f16: false, bf16: cfg!(target_endian = "little"));

/// Whether [`with_source!`] takes this type.
#[inline]
pub(super) fn is_source(dtype: DType) -> bool {
    !matches!(dtype, DType::U8 | DType::Bool)
}

/// Runs `$body` with `$S` bound to the Rust type of `$dtype`, and `$T` to the one that it is computed in. After
/// `float`, it must be a floating-point type.
macro_rules! with_source {
    (float $dtype:expr, $T:ident, $S:ident => $body:expr) => {
        with_source!(@ $dtype, $T, $S, $body, F32 f32 f32, F16 f32 half::f16, BF16 f32 half::bf16, F64 f64 f64)
    };
    (@ $dtype:expr, $T:ident, $S:ident, $body:expr, $($variant:ident $wide:ident $source:ty),*) => {
        match $dtype {
            $($crate::DType::$variant => {
                type $T = $wide;
                type $S = $source;
                $body
            })*
            other => unreachable!("no loop reads {other}"),
        }
    };
    ($dtype:expr, $T:ident, $S:ident => $body:expr) => {
        with_source!(@ $dtype, $T, $S, $body,
            F32 f32 f32, F16 f32 half::f16, BF16 f32 half::bf16, F64 f64 f64, I32 i32 i32, I64 i64 i64)
    };
}
pub(super) use with_source;
