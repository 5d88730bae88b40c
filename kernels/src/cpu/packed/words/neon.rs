//! Words on NEON, with its instruction for dot products or without. Both multiply signed bytes.

#![allow(clippy::needless_range_loop, reason = "indexing by constants keeps the sums in registers")]

use std::arch::aarch64::*;
use std::arch::asm;
use std::mem::transmute;

use super::Words;
use crate::cpu::simd::{Portable, methods};

type F32x4 = Portable<f32, 4, true>;

#[derive(Clone, Copy)]
pub(in super::super) struct Neon<const HAS_DOT_PRODUCT: bool>(int32x4_t);

#[target_feature(enable = "dotprod")]
pub(in super::super) fn with_dot_product<R>(body: impl FnOnce() -> R) -> R {
    body()
}

/// Adds to each lane the products of its four bytes of `codes` with word `WORD` of `x`. The intrinsic is not stable.
#[inline]
#[target_feature(enable = "dotprod")]
fn dot_product<const WORD: usize>(mut sums: int32x4_t, codes: int32x4_t, x: int32x4_t) -> int32x4_t {
    // SAFETY: the instruction exists, and touches only these registers.
    unsafe {
        asm!(
            "sdot {0:v}.4s, {1:v}.16b, {2:v}.4b[{3}]",
            inout(vreg) sums, in(vreg) codes, in(vreg) x, const WORD,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}

impl<const HAS_DOT_PRODUCT: bool> Words for Neon<HAS_DOT_PRODUCT> {
    type Floats = F32x4;

    methods! {
        unsafe fn load(from: *const u32) -> Self = Self(from.cast::<int32x4_t>().read_unaligned());
        unsafe fn splat(word: i32) -> Self = Self(vdupq_n_s32(word));
        unsafe fn halves(from: *const u16) -> F32x4 = {
            let wide: float32x4_t;
            asm!(
                "fcvtl {0:v}.4s, {1:v}.4h",
                lateout(vreg) wide, in(vreg) vld1_u16(from),
                options(pure, nomem, nostack, preserves_flags),
            );
            transmute::<float32x4_t, F32x4>(wide)
        };
        fn and(self, mask: u32) -> Self = Self(vandq_s32(self.0, vdupq_n_s32(mask.cast_signed())));
        fn or(self, other: Self) -> Self = Self(vorrq_s32(self.0, other.0));
        fn moved(self, from: u32, to: u32) -> Self = Self(vshlq_s32(self.0, vdupq_n_s32(to as i32 - from as i32)));
        fn to_floats(self) -> F32x4 = transmute::<float32x4_t, F32x4>(vcvtq_f32_s32(self.0));
    }

    #[inline(always)]
    unsafe fn add_products<const R: usize, const C: usize>(
        sums: &mut [[Self; C]; R],
        codes: [[Self; 4]; C],
        x: [*const [i32; 4]; R],
        _: u32,
    ) {
        // SAFETY: the caller vouches for the activations, and this type for the instruction.
        unsafe {
            macro_rules! words {
                ($($word:literal)*) => {$(
                    for row in 0..R {
                        let x = vld1q_s32(x[row].cast());
                        for strip in 0..C {
                            let (sum, codes) = (sums[row][strip].0, codes[strip][$word].0);
                            sums[row][strip].0 = if HAS_DOT_PRODUCT {
                                dot_product::<$word>(sum, codes, x)
                            } else {
                                let codes = vreinterpretq_s8_s32(codes);
                                let x = vreinterpretq_s8_s32(vdupq_laneq_s32::<$word>(x));
                                let low = vmull_s8(vget_low_s8(codes), vget_low_s8(x));
                                vpadalq_s16(sum, vpaddq_s16(low, vmull_high_s8(codes, x)))
                            };
                        }
                    }
                )*};
            }
            words!(0 1 2 3);
        }
    }
}
