//! `f64` vectors on AVX2 and AVX-512.

use std::arch::x86_64::*;
use std::ops::{Add, Div, Mul, Sub};

use super::{DOWN, NEAREST, abreast, operators};
use crate::cpu::simd::{Floats, Four, Vector, methods};

/// 2⁵². Added to a small whole number, it leaves that number in the low bits.
const SHIFT: f64 = (1u64 << 52) as f64;

#[derive(Clone, Copy)]
pub(crate) struct F64x4(__m256d);

#[derive(Clone, Copy)]
pub(crate) struct F64x8(__m512d);

operators!(F64x4: _mm256_add_pd _mm256_sub_pd _mm256_mul_pd _mm256_div_pd);
operators!(F64x8: _mm512_add_pd _mm512_sub_pd _mm512_mul_pd _mm512_div_pd);
abreast!(abreast_narrow, F64x4, "avx", ymm_reg);
abreast!(abreast_wide, F64x8, "avx512f", zmm_reg);

impl F64x4 {
    methods! {
        fn mask(self, n: usize) -> __m256i =
            _mm256_cmpgt_epi64(_mm256_set1_epi64x(n as i64), _mm256_setr_epi64x(0, 1, 2, 3));
    }
}

impl Vector<f64> for F64x4 {
    const LANES: usize = 4;
    type Group = Four<Self>;

    methods! {
        unsafe fn zero() -> Self = Self(_mm256_setzero_pd());
        fn splat(self, value: f64) -> Self = Self(_mm256_set1_pd(value));
        unsafe fn load(self, from: *const f64, n: usize) -> Self = match n {
            4.. => Self(_mm256_loadu_pd(from)),
            _ => Self(_mm256_maskload_pd(from, self.mask(n))).first(n, self),
        };
        unsafe fn store(self, to: *mut f64, n: usize) -> () = match n {
            4.. => _mm256_storeu_pd(to, self.0),
            _ => _mm256_maskstore_pd(to, self.mask(n), self.0),
        };
        fn first(self, n: usize, rest: Self) -> Self = match n {
            4.. => self,
            _ => Self(_mm256_blendv_pd(rest.0, self.0, _mm256_castsi256_pd(self.mask(n)))),
        };
        fn mul_add(self, factor: Self, addend: Self) -> Self = Self(_mm256_fmadd_pd(self.0, factor.0, addend.0));
        fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self =
            Self(_mm256_blendv_pd(otherwise.0, then.0, _mm256_cmp_pd::<_CMP_LT_OQ>(self.0, other.0)));
        fn if_at_most(self, other: Self, then: Self, otherwise: Self) -> Self =
            Self(_mm256_blendv_pd(otherwise.0, then.0, _mm256_cmp_pd::<_CMP_LE_OQ>(self.0, other.0)));
        fn if_equal(self, other: Self, then: Self, otherwise: Self) -> Self =
            Self(_mm256_blendv_pd(otherwise.0, then.0, _mm256_cmp_pd::<_CMP_EQ_OQ>(self.0, other.0)));
        fn unless_zero(self, other: Self) -> Self =
            Self(_mm256_and_pd(_mm256_cmp_pd::<_CMP_NEQ_UQ>(self.0, _mm256_setzero_pd()), other.0));
        fn exchange(self, distance: usize) -> Self = Self(match distance {
            0 => self.0,
            1 => _mm256_permute_pd::<0b0101>(self.0),
            2 => _mm256_permute4x64_pd::<0x4E>(self.0),
            _ => _mm256_permute4x64_pd::<0x1B>(self.0),
        });
        fn head(self) -> f64 = _mm256_cvtsd_f64(self.0);
        fn max(self, other: Self) -> Self = Self(_mm256_max_pd(self.0, other.0));
        fn min(self, other: Self) -> Self = Self(_mm256_min_pd(self.0, other.0));
        fn unless_nan(self, other: Self) -> Self =
            Self(_mm256_or_pd(_mm256_cmp_pd::<_CMP_UNORD_Q>(self.0, self.0), other.0));
    }
}

impl Floats<f64> for F64x4 {
    type Chains = Four<Self>;

    methods! {
        fn four_abreast(four: Four<Self>) -> Four<Self> = abreast_narrow(four);
        fn sqrt(self) -> Self = Self(_mm256_sqrt_pd(self.0));
        fn blend_bits(self, mask: u64, other: Self) -> Self = {
            let mask = self.splat(f64::from_bits(mask)).0;
            Self(_mm256_or_pd(_mm256_and_pd(mask, self.0), _mm256_andnot_pd(mask, other.0)))
        };
        fn round(self) -> Self = Self(_mm256_round_pd::<NEAREST>(self.0));
        fn nearest(self) -> Self = Self(_mm256_round_pd::<NEAREST>(self.0));
        fn floor(self) -> Self = Self(_mm256_round_pd::<DOWN>(self.0));
        fn scale(self, n: Self) -> Self = {
            let biased = _mm256_castpd_si256((n + n.splat(SHIFT + 1023.0)).0);
            self * Self(_mm256_castsi256_pd(_mm256_slli_epi64::<52>(biased)))
        };
        fn exponent(self) -> Self = {
            let biased = _mm256_castsi256_pd(_mm256_srli_epi64::<52>(_mm256_castpd_si256(self.0)));
            Self(_mm256_or_pd(biased, self.splat(SHIFT).0)) - self.splat(SHIFT + 1023.0)
        };
        fn has_nan(self) -> bool = _mm256_movemask_pd(_mm256_cmp_pd::<_CMP_UNORD_Q>(self.0, self.0)) != 0;
        unsafe fn load_bytes(self, from: *const u8) -> Self =
            Self(_mm256_cvtepi32_pd(_mm_cvtepu8_epi32(_mm_loadu_si32(from))));
        unsafe fn store_bytes(self, to: *mut u8) -> () = {
            let bytes = _mm_shuffle_epi8(_mm256_cvttpd_epi32(self.0), _mm_set1_epi32(0x0C08_0400));
            _mm_storeu_si32(to, bytes)
        };
    }
}

#[inline(always)]
fn mask(n: usize) -> __mmask8 {
    ((1u32 << n) - 1) as __mmask8
}

impl Vector<f64> for F64x8 {
    const LANES: usize = 8;
    const TILE: usize = 4;
    type Group = Self;

    methods! {
        unsafe fn zero() -> Self = Self(_mm512_setzero_pd());
        fn splat(self, value: f64) -> Self = Self(_mm512_set1_pd(value));
        unsafe fn load(self, from: *const f64, n: usize) -> Self =
            Self(if n >= 8 { _mm512_loadu_pd(from) } else { _mm512_mask_loadu_pd(self.0, mask(n), from) });
        unsafe fn store(self, to: *mut f64, n: usize) -> () =
            if n >= 8 { _mm512_storeu_pd(to, self.0) } else { _mm512_mask_storeu_pd(to, mask(n), self.0) };
        fn first(self, n: usize, rest: Self) -> Self =
            if n >= 8 { self } else { Self(_mm512_mask_blend_pd(mask(n), rest.0, self.0)) };
        fn mul_add(self, factor: Self, addend: Self) -> Self = Self(_mm512_fmadd_pd(self.0, factor.0, addend.0));
        fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self =
            Self(_mm512_mask_blend_pd(_mm512_cmp_pd_mask::<_CMP_LT_OQ>(self.0, other.0), otherwise.0, then.0));
        fn if_at_most(self, other: Self, then: Self, otherwise: Self) -> Self =
            Self(_mm512_mask_blend_pd(_mm512_cmp_pd_mask::<_CMP_LE_OQ>(self.0, other.0), otherwise.0, then.0));
        fn if_equal(self, other: Self, then: Self, otherwise: Self) -> Self =
            Self(_mm512_mask_blend_pd(_mm512_cmp_pd_mask::<_CMP_EQ_OQ>(self.0, other.0), otherwise.0, then.0));
        fn exchange(self, distance: usize) -> Self = {
            let positions = _mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7);
            Self(_mm512_permutexvar_pd(_mm512_xor_si512(positions, _mm512_set1_epi64(distance as i64)), self.0))
        };
        fn head(self) -> f64 = _mm512_cvtsd_f64(self.0);
        fn max(self, other: Self) -> Self = Self(_mm512_max_pd(self.0, other.0));
        fn min(self, other: Self) -> Self = Self(_mm512_min_pd(self.0, other.0));
    }
}

impl Floats<f64> for F64x8 {
    type Chains = Four<Self>;

    methods! {
        fn four_abreast(four: Four<Self>) -> Four<Self> = abreast_wide(four);
        fn sqrt(self) -> Self = Self(_mm512_sqrt_pd(self.0));
        fn blend_bits(self, mask: u64, other: Self) -> Self = {
            let mask = self.splat(f64::from_bits(mask)).0;
            Self(_mm512_or_pd(_mm512_and_pd(mask, self.0), _mm512_andnot_pd(mask, other.0)))
        };
        fn round(self) -> Self = Self(_mm512_roundscale_pd::<NEAREST>(self.0));
        fn nearest(self) -> Self = Self(_mm512_roundscale_pd::<NEAREST>(self.0));
        fn floor(self) -> Self = Self(_mm512_roundscale_pd::<DOWN>(self.0));
        fn scale(self, n: Self) -> Self = Self(_mm512_scalef_pd(self.0, n.0));
        fn scale_far(self, n: Self) -> Self = Self(_mm512_scalef_pd(self.0, n.0));
        fn exponent(self) -> Self = Self(_mm512_getexp_pd(self.0));
        fn has_nan(self) -> bool = _mm512_cmp_pd_mask::<_CMP_UNORD_Q>(self.0, self.0) != 0;
        unsafe fn load_bytes(self, from: *const u8) -> Self =
            Self(_mm512_cvtepi64_pd(_mm512_cvtepu8_epi64(_mm_loadl_epi64(from.cast()))));
        unsafe fn store_bytes(self, to: *mut u8) -> () =
            _mm_storel_epi64(to.cast(), _mm512_cvtepi64_epi8(_mm512_cvttpd_epi64(self.0)));
    }
}
