//! `f32` vectors on AVX2 and AVX-512.

use std::arch::x86_64::*;
use std::ops::{Add, Div, Mul, Sub};

use super::{DOWN, NEAREST, abreast, operators};
use crate::cpu::simd::{Floats, Four, Vector, methods};

#[derive(Clone, Copy)]
pub(crate) struct F32x8(__m256);

#[derive(Clone, Copy)]
pub(crate) struct F32x16(__m512);

operators!(F32x8: _mm256_add_ps _mm256_sub_ps _mm256_mul_ps _mm256_div_ps);
operators!(F32x16: _mm512_add_ps _mm512_sub_ps _mm512_mul_ps _mm512_div_ps);

/// The shuffle that puts each of eight `bf16` above two bytes of zero.
pub(crate) const BF16_BYTES: [u64; 4] =
    [0x0302_8080_0100_8080, 0x0706_8080_0504_8080, 0x0B0A_8080_0908_8080, 0x0F0E_8080_0D0C_8080];

impl F32x8 {
    methods! {
        fn positions(self) -> __m256i = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
        fn mask(self, n: usize) -> __m256i = _mm256_cmpgt_epi32(_mm256_set1_epi32(n as i32), self.positions());
        fn bf16_words(self, is_exact: bool) -> __m256i = if is_exact {
            _mm256_srli_epi32::<16>(_mm256_castps_si256(self.0))
        } else {
            let bits = _mm256_castps_si256(self.if_equal(self, self, self.splat(f32::NAN)).0);
            let odd = _mm256_and_si256(_mm256_srli_epi32::<16>(bits), _mm256_set1_epi32(1));
            _mm256_srli_epi32::<16>(_mm256_add_epi32(_mm256_add_epi32(bits, _mm256_set1_epi32(0x7fff)), odd))
        };
    }
}

impl Vector<f32> for F32x8 {
    const LANES: usize = 8;
    type Group = Four<Self>;

    methods! {
        unsafe fn zero() -> Self = Self(_mm256_setzero_ps());
        fn splat(self, value: f32) -> Self = Self(_mm256_set1_ps(value));
        unsafe fn load(self, from: *const f32, n: usize) -> Self = match n {
            8.. => Self(_mm256_loadu_ps(from)),
            _ => Self(_mm256_maskload_ps(from, self.mask(n))).first(n, self),
        };
        unsafe fn store(self, to: *mut f32, n: usize) -> () = match n {
            8.. => _mm256_storeu_ps(to, self.0),
            _ => _mm256_maskstore_ps(to, self.mask(n), self.0),
        };
        fn first(self, n: usize, rest: Self) -> Self = match n {
            8.. => self,
            _ => Self(_mm256_blendv_ps(rest.0, self.0, _mm256_castsi256_ps(self.mask(n)))),
        };
        fn mul_add(self, factor: Self, addend: Self) -> Self = Self(_mm256_fmadd_ps(self.0, factor.0, addend.0));
        fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self =
            Self(_mm256_blendv_ps(otherwise.0, then.0, _mm256_cmp_ps::<_CMP_LT_OQ>(self.0, other.0)));
        fn if_at_most(self, other: Self, then: Self, otherwise: Self) -> Self =
            Self(_mm256_blendv_ps(otherwise.0, then.0, _mm256_cmp_ps::<_CMP_LE_OQ>(self.0, other.0)));
        fn unless_zero(self, other: Self) -> Self =
            Self(_mm256_and_ps(_mm256_cmp_ps::<_CMP_NEQ_UQ>(self.0, _mm256_setzero_ps()), other.0));
        fn if_equal(self, other: Self, then: Self, otherwise: Self) -> Self =
            Self(_mm256_blendv_ps(otherwise.0, then.0, _mm256_cmp_ps::<_CMP_EQ_OQ>(self.0, other.0)));
        fn exchange(self, distance: usize) -> Self = Self(_mm256_permutevar8x32_ps(
            self.0,
            _mm256_xor_si256(self.positions(), _mm256_set1_epi32(distance as i32)),
        ));
        unsafe fn load_fours(self, from: *const f32, apart: usize) -> Self = Self(_mm256_loadu2_m128(from.add(apart), from));
        fn head(self) -> f32 = _mm256_cvtss_f32(self.0);
        fn sums(four: Four<Self>) -> [f32; 4] = {
            let [Self(a), Self(b), Self(c), Self(d)] = four.0;
            let halves = _mm256_hadd_ps(_mm256_hadd_ps(a, b), _mm256_hadd_ps(c, d));
            let sums = _mm_add_ps(_mm256_castps256_ps128(halves), _mm256_extractf128_ps::<1>(halves));
            std::mem::transmute::<__m128, [f32; 4]>(sums)
        };
        fn max(self, other: Self) -> Self = Self(_mm256_max_ps(self.0, other.0));
        fn min(self, other: Self) -> Self = Self(_mm256_min_ps(self.0, other.0));
        fn unless_nan(self, other: Self) -> Self =
            Self(_mm256_or_ps(_mm256_cmp_ps::<_CMP_UNORD_Q>(self.0, self.0), other.0));
    }
}

abreast!(abreast_narrow, F32x8, "avx", ymm_reg);
abreast!(abreast_wide, F32x16, "avx512f", zmm_reg);

impl Floats for F32x8 {
    type Chains = Four<Self>;

    methods! {
        fn four_abreast(four: Four<Self>) -> Four<Self> = abreast_narrow(four);
        fn sqrt(self) -> Self = Self(_mm256_sqrt_ps(self.0));
        fn blend_bits(self, mask: u64, other: Self) -> Self = {
            let mask = self.splat(f32::from_bits(mask as u32)).0;
            Self(_mm256_or_ps(_mm256_and_ps(mask, self.0), _mm256_andnot_ps(mask, other.0)))
        };
        fn round(self) -> Self = Self(_mm256_round_ps::<NEAREST>(self.0));
        fn nearest(self) -> Self = Self(_mm256_round_ps::<NEAREST>(self.0));
        fn floor(self) -> Self = Self(_mm256_round_ps::<DOWN>(self.0));
        fn scale(self, n: Self) -> Self = {
            let biased = _mm256_add_epi32(_mm256_cvtps_epi32(n.0), _mm256_set1_epi32(127));
            self * Self(_mm256_castsi256_ps(_mm256_slli_epi32::<23>(biased)))
        };
        fn exponent(self) -> Self =
            Self(_mm256_cvtepi32_ps(_mm256_srli_epi32::<23>(_mm256_castps_si256(self.0)))) - self.splat(127.0);
        fn has_nan(self) -> bool = _mm256_movemask_ps(_mm256_cmp_ps::<_CMP_UNORD_Q>(self.0, self.0)) != 0;
        unsafe fn load_f16(self, from: *const u16) -> Self = Self(_mm256_cvtph_ps(_mm_loadu_si128(from.cast())));
        unsafe fn store_f16(self, to: *mut u16) -> () =
            _mm_storeu_si128(to.cast(), _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(self.0));
        unsafe fn load_bf16(self, from: *const u16) -> Self =
            Self(_mm256_castsi256_ps(_mm256_shuffle_epi8(
                _mm256_broadcastsi128_si256(_mm_loadu_si128(from.cast())),
                _mm256_loadu_si256(BF16_BYTES.as_ptr().cast()),
            )));
        unsafe fn store_bf16(self, to: *mut u16) -> () = {
            let words = self.bf16_words(false);
            let packed = _mm_packus_epi32(_mm256_castsi256_si128(words), _mm256_extracti128_si256::<1>(words));
            _mm_storeu_si128(to.cast(), packed)
        };
        unsafe fn store_four_bf16(four: Four<Self>, to: *mut u16, is_exact: bool) -> () = for at in [0, 2] {
            let packed = _mm256_packus_epi32(four.0[at].bf16_words(is_exact), four.0[at + 1].bf16_words(is_exact));
            _mm256_storeu_si256(to.add(8 * at).cast(), _mm256_permute4x64_epi64::<0xD8>(packed));
        };
        unsafe fn load_bytes(self, from: *const u8) -> Self =
            Self(_mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadl_epi64(from.cast()))));
        unsafe fn store_bytes(self, to: *mut u8) -> () = {
            let words = _mm256_cvttps_epi32(self.0);
            let halves = _mm_packs_epi32(_mm256_castsi256_si128(words), _mm256_extracti128_si256::<1>(words));
            _mm_storel_epi64(to.cast(), _mm_packus_epi16(halves, halves))
        };
        // The instruction gives the least integer for whatever is out of range.
        unsafe fn store_i32(self, to: *mut i32) -> () = {
            let whole = _mm256_castsi256_ps(_mm256_cvttps_epi32(self.0));
            let whole = _mm256_xor_ps(whole, _mm256_cmp_ps::<_CMP_GE_OQ>(self.0, self.splat(i32::MAX as f32).0));
            _mm256_storeu_ps(to.cast(), _mm256_and_ps(whole, _mm256_cmp_ps::<_CMP_ORD_Q>(self.0, self.0)))
        };
        unsafe fn store_four_bytes(four: Four<Self>, to: *mut u8) -> () = {
            let [Self(a), Self(b), Self(c), Self(d)] = four.0;
            let first = _mm256_packs_epi32(_mm256_cvttps_epi32(a), _mm256_cvttps_epi32(b));
            let bytes = _mm256_packus_epi16(first, _mm256_packs_epi32(_mm256_cvttps_epi32(c), _mm256_cvttps_epi32(d)));
            _mm256_storeu_si256(to.cast(), _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)))
        };
    }
}

#[inline(always)]
fn mask(n: usize) -> __mmask16 {
    ((1u32 << n) - 1) as __mmask16
}

impl Vector<f32> for F32x16 {
    const LANES: usize = 16;
    const TILE: usize = 4;
    type Group = Self;

    methods! {
        unsafe fn zero() -> Self = Self(_mm512_setzero_ps());
        fn splat(self, value: f32) -> Self = Self(_mm512_set1_ps(value));
        unsafe fn load(self, from: *const f32, n: usize) -> Self =
            Self(if n >= 16 { _mm512_loadu_ps(from) } else { _mm512_mask_loadu_ps(self.0, mask(n), from) });
        unsafe fn store(self, to: *mut f32, n: usize) -> () =
            if n >= 16 { _mm512_storeu_ps(to, self.0) } else { _mm512_mask_storeu_ps(to, mask(n), self.0) };
        fn first(self, n: usize, rest: Self) -> Self =
            if n >= 16 { self } else { Self(_mm512_mask_blend_ps(mask(n), rest.0, self.0)) };
        fn mul_add(self, factor: Self, addend: Self) -> Self = Self(_mm512_fmadd_ps(self.0, factor.0, addend.0));
        fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self =
            Self(_mm512_mask_blend_ps(_mm512_cmp_ps_mask::<_CMP_LT_OQ>(self.0, other.0), otherwise.0, then.0));
        fn if_at_most(self, other: Self, then: Self, otherwise: Self) -> Self =
            Self(_mm512_mask_blend_ps(_mm512_cmp_ps_mask::<_CMP_LE_OQ>(self.0, other.0), otherwise.0, then.0));
        fn if_equal(self, other: Self, then: Self, otherwise: Self) -> Self =
            Self(_mm512_mask_blend_ps(_mm512_cmp_ps_mask::<_CMP_EQ_OQ>(self.0, other.0), otherwise.0, then.0));
        fn exchange(self, distance: usize) -> Self = {
            let positions = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
            Self(_mm512_permutexvar_ps(_mm512_xor_si512(positions, _mm512_set1_epi32(distance as i32)), self.0))
        };
        fn head(self) -> f32 = _mm512_cvtss_f32(self.0);
        fn max(self, other: Self) -> Self = Self(_mm512_max_ps(self.0, other.0));
        fn min(self, other: Self) -> Self = Self(_mm512_min_ps(self.0, other.0));
        fn sums(four: Four<Self>) -> [f32; 4] = {
            let [Self(a), Self(b), Self(c), Self(d)] = four.0;
            let ab = _mm512_add_ps(_mm512_unpacklo_ps(a, b), _mm512_unpackhi_ps(a, b));
            let cd = _mm512_add_ps(_mm512_unpacklo_ps(c, d), _mm512_unpackhi_ps(c, d));
            // Each quarter now holds a part of all four sums.
            let all = _mm512_add_ps(_mm512_shuffle_ps::<0x44>(ab, cd), _mm512_shuffle_ps::<0xEE>(ab, cd));
            let halves = _mm256_add_ps(_mm512_castps512_ps256(all), _mm512_extractf32x8_ps::<1>(all));
            let sums = _mm_add_ps(_mm256_castps256_ps128(halves), _mm256_extractf128_ps::<1>(halves));
            std::mem::transmute::<__m128, [f32; 4]>(sums)
        };
    }
}

impl Floats for F32x16 {
    type Chains = Four<Self>;

    methods! {
        fn four_abreast(four: Four<Self>) -> Four<Self> = abreast_wide(four);
        fn sqrt(self) -> Self = Self(_mm512_sqrt_ps(self.0));
        fn blend_bits(self, mask: u64, other: Self) -> Self = {
            let mask = self.splat(f32::from_bits(mask as u32)).0;
            Self(_mm512_or_ps(_mm512_and_ps(mask, self.0), _mm512_andnot_ps(mask, other.0)))
        };
        fn round(self) -> Self = Self(_mm512_roundscale_ps::<NEAREST>(self.0));
        fn scale(self, n: Self) -> Self = Self(_mm512_scalef_ps(self.0, n.0));
        fn scale_far(self, n: Self) -> Self = Self(_mm512_scalef_ps(self.0, n.0));
        fn exponent(self) -> Self = Self(_mm512_getexp_ps(self.0));
        fn nearest(self) -> Self = Self(_mm512_roundscale_ps::<NEAREST>(self.0));
        fn floor(self) -> Self = Self(_mm512_roundscale_ps::<DOWN>(self.0));
        fn has_nan(self) -> bool = _mm512_cmp_ps_mask::<_CMP_UNORD_Q>(self.0, self.0) != 0;
        unsafe fn load_f16(self, from: *const u16) -> Self = Self(_mm512_cvtph_ps(_mm256_loadu_si256(from.cast())));
        unsafe fn store_f16(self, to: *mut u16) -> () =
            _mm256_storeu_si256(to.cast(), _mm512_cvtps_ph::<NEAREST>(self.0));
        unsafe fn load_bf16(self, from: *const u16) -> Self =
            Self(_mm512_castsi512_ps(_mm512_slli_epi32::<16>(_mm512_cvtepu16_epi32(_mm256_loadu_si256(from.cast())))));
        unsafe fn store_bf16(self, to: *mut u16) -> () = {
            let bits = _mm512_castps_si512(self.if_equal(self, self, self.splat(f32::NAN)).0);
            let odd = _mm512_and_si512(_mm512_srli_epi32::<16>(bits), _mm512_set1_epi32(1));
            let rounded = _mm512_add_epi32(_mm512_add_epi32(bits, _mm512_set1_epi32(0x7fff)), odd);
            _mm256_storeu_si256(to.cast(), _mm512_cvtepi32_epi16(_mm512_srli_epi32::<16>(rounded)))
        };
        unsafe fn load_bytes(self, from: *const u8) -> Self =
            Self(_mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(_mm_loadu_si128(from.cast()))));
        unsafe fn store_bytes(self, to: *mut u8) -> () =
            _mm_storeu_si128(to.cast(), _mm512_cvtepi32_epi8(_mm512_cvttps_epi32(self.0)));
        unsafe fn store_i32(self, to: *mut i32) -> () = {
            let whole = _mm512_maskz_cvttps_epi32(_mm512_cmp_ps_mask::<_CMP_ORD_Q>(self.0, self.0), self.0);
            let is_over = _mm512_cmp_ps_mask::<_CMP_GE_OQ>(self.0, self.splat(i32::MAX as f32).0);
            _mm512_storeu_si512(to.cast(), _mm512_mask_blend_epi32(is_over, whole, _mm512_set1_epi32(i32::MAX)))
        };
    }
}
