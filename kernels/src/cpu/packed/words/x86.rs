//! Words on AVX2, and on AVX-512 with VNNI. Both multiply unsigned bytes by signed ones.

#![allow(clippy::needless_range_loop, reason = "indexing by constants keeps the sums in registers")]

use std::arch::x86_64::*;
use std::mem::transmute;

use super::{Words, each};
use crate::cpu::simd::x86::{F32x8, F32x16};
use crate::cpu::simd::{Floats, Vector, methods};

#[target_feature(enable = "avx2,fma,bmi2,f16c,avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")]
pub(in super::super) fn with_vnni<R>(body: impl FnOnce() -> R) -> R {
    body()
}

impl Words for __m512i {
    type Floats = F32x16;
    const SIGNED_BIAS: i32 = 128;

    methods! {
        unsafe fn load(from: *const u32) -> Self = _mm512_loadu_si512(from.cast());
        unsafe fn splat(word: i32) -> Self = _mm512_set1_epi32(word);
        unsafe fn halves(from: *const u16) -> F32x16 = F32x16::zero().load_f16(from);
        fn and(self, mask: u32) -> Self = _mm512_and_si512(self, Self::splat(mask.cast_signed()));
        fn or(self, other: Self) -> Self = _mm512_or_si512(self, other);
        fn moved(self, from: u32, to: u32) -> Self = _mm512_rorv_epi32(self, Self::splat((from.wrapping_sub(to) % 32) as i32));
        fn to_floats(self) -> F32x16 = transmute::<__m512, F32x16>(_mm512_cvtepi32_ps(self));
    }

    #[inline(always)]
    unsafe fn add_products<const R: usize, const C: usize>(
        sums: &mut [[Self; C]; R],
        codes: [[Self; 4]; C],
        x: [*const [i32; 4]; R],
        bits: u32,
    ) {
        // SAFETY: the caller vouches for the activations.
        unsafe {
            let bias = _mm512_set1_epi8(if bits == 8 { i8::MIN } else { 0 });
            for word in 0..4 {
                let codes = each!(strip in C => _mm512_xor_si512(codes[strip][word], bias));
                for row in 0..R {
                    let x = Self::splat((*x[row])[word]);
                    for strip in 0..C {
                        sums[row][strip] = _mm512_dpbusd_epi32(sums[row][strip], codes[strip], x);
                    }
                }
            }
        }
    }
}

impl Words for __m256i {
    type Floats = F32x8;

    methods! {
        unsafe fn load(from: *const u32) -> Self = _mm256_loadu_si256(from.cast());
        unsafe fn splat(word: i32) -> Self = _mm256_set1_epi32(word);
        unsafe fn halves(from: *const u16) -> F32x8 = F32x8::zero().load_f16(from);
        fn and(self, mask: u32) -> Self = _mm256_and_si256(self, Self::splat(mask.cast_signed()));
        fn or(self, other: Self) -> Self = _mm256_or_si256(self, other);
        fn moved(self, from: u32, to: u32) -> Self =
            _mm256_sllv_epi32(_mm256_srlv_epi32(self, Self::splat(from as i32)), Self::splat(to as i32));
        fn to_floats(self) -> F32x8 = transmute::<__m256, F32x8>(_mm256_cvtepi32_ps(self));
    }

    /// Products come in pairs, as 16-bit sums. Up to five bits, four of those can be added before they are widened.
    #[inline(always)]
    unsafe fn add_products<const R: usize, const C: usize>(
        sums: &mut [[Self; C]; R],
        codes: [[Self; 4]; C],
        x: [*const [i32; 4]; R],
        bits: u32,
    ) {
        let run = match bits {
            8 => 1,
            6 => 2,
            _ => 4,
        };
        // SAFETY: the caller vouches for the activations.
        unsafe {
            for strip in 0..C {
                for row in 0..R {
                    let mut pairs = Self::splat(0);
                    for word in 0..4 {
                        let (codes, x) = (codes[strip][word], Self::splat((*x[row])[word]));
                        let products = match bits {
                            8 => _mm256_maddubs_epi16(_mm256_abs_epi8(codes), _mm256_sign_epi8(x, codes)),
                            _ => _mm256_maddubs_epi16(codes, x),
                        };
                        pairs = _mm256_add_epi16(pairs, products);
                        if (word + 1) % run == 0 {
                            let wide = _mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
                            (sums[row][strip], pairs) =
                                (_mm256_add_epi32(sums[row][strip], wide), Self::splat(0));
                        }
                    }
                }
            }
        }
    }
}
