//! `f32` vectors on AVX2 and AVX-512.

use std::arch::x86_64::*;
use std::ops::{Add, Div, Mul, Sub};

use super::{Floats, Four, Isa, Vector};

pub(super) fn detect() -> Isa {
    use is_x86_feature_detected as has;
    if !(has!("avx2") && has!("fma") && has!("bmi2")) {
        Isa::Baseline
    } else if has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl") {
        Isa::Avx512
    } else {
        Isa::Avx2
    }
}

#[target_feature(enable = "avx2,fma,bmi2")]
pub(crate) fn with_avx2<R>(body: impl FnOnce() -> R) -> R {
    // Without an aligned local, vectors are spilled to a stack that is aligned to 16 bytes. Whether a spill then
    // crosses a cache line depends on the callers' frames, and costs a softmax a sixth of its time.
    std::hint::black_box(&mut std::mem::MaybeUninit::<__m256>::uninit());
    body()
}

#[target_feature(enable = "avx2,fma,bmi2,avx512f,avx512bw,avx512dq,avx512vl")]
pub(crate) fn with_avx512<R>(body: impl FnOnce() -> R) -> R {
    body()
}

#[derive(Clone, Copy)]
pub(crate) struct F32x8(__m256);

#[derive(Clone, Copy)]
pub(crate) struct F32x16(__m512);

/// Defines methods whose bodies are intrinsics.
macro_rules! methods {
    ($($($qualifier:ident)+ ($($parameter:tt)*) -> $result:ty = $body:expr;)*) => {$(
        #[inline(always)]
        $($qualifier)+($($parameter)*) -> $result {
            // SAFETY: a vector exists only if its instructions do, and the `unsafe` methods touch only the
            // lanes that their callers vouch for.
            unsafe { $body }
        }
    )*};
}

macro_rules! operators {
    ($($Trait:ident $method:ident $narrow:ident $wide:ident;)*) => {$(
        operators!(@ F32x8 $Trait $method $narrow);
        operators!(@ F32x16 $Trait $method $wide);
    )*};
    (@ $Vector:ident $Trait:ident $method:ident $intrinsic:ident) => {
        impl $Trait for $Vector {
            type Output = Self;
            methods! { fn $method(self, other: Self) -> Self = Self($intrinsic(self.0, other.0)); }
        }
    };
}

operators! {
    Add add _mm256_add_ps _mm512_add_ps;
    Sub sub _mm256_sub_ps _mm512_sub_ps;
    Mul mul _mm256_mul_ps _mm512_mul_ps;
    Div div _mm256_div_ps _mm512_div_ps;
}

const NEAREST: i32 = _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC;

impl F32x8 {
    methods! {
        fn positions(self) -> __m256i = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
        fn mask(self, n: usize) -> __m256i = _mm256_cmpgt_epi32(_mm256_set1_epi32(n as i32), self.positions());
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
    }
}

/// Defines a function that emits no instruction. Without it the compiler saves registers by finishing one vector's
/// chain of steps before it starts the next.
macro_rules! abreast {
    ($name:ident, $Vector:ident, $feature:literal, $class:ident) => {
        #[inline]
        #[target_feature(enable = $feature)]
        fn $name(four: Four<$Vector>) -> Four<$Vector> {
            let [$Vector(mut a), $Vector(mut b), $Vector(mut c), $Vector(mut d)] = four.0;
            // SAFETY: the assembly is only a comment.
            unsafe {
                std::arch::asm!(
                    "/* {0} {1} {2} {3} */",
                    inout($class) a, inout($class) b, inout($class) c, inout($class) d,
                    options(pure, nomem, nostack, preserves_flags),
                );
            }
            Four([$Vector(a), $Vector(b), $Vector(c), $Vector(d)])
        }
    };
}
abreast!(abreast_narrow, F32x8, "avx", ymm_reg);
abreast!(abreast_wide, F32x16, "avx512f", zmm_reg);

impl Floats for F32x8 {
    type Chains = Four<Self>;

    methods! {
        fn four_abreast(four: Four<Self>) -> Four<Self> = abreast_narrow(four);
        fn sqrt(self) -> Self = Self(_mm256_sqrt_ps(self.0));
        fn blend_bits(self, mask: u32, other: Self) -> Self = {
            let mask = self.splat(f32::from_bits(mask)).0;
            Self(_mm256_or_ps(_mm256_and_ps(mask, self.0), _mm256_andnot_ps(mask, other.0)))
        };
        fn round(self) -> Self = Self(_mm256_round_ps::<NEAREST>(self.0));
        fn scale(self, n: Self) -> Self = {
            let biased = _mm256_add_epi32(_mm256_cvtps_epi32(n.0), _mm256_set1_epi32(127));
            self * Self(_mm256_castsi256_ps(_mm256_slli_epi32::<23>(biased)))
        };
        fn exponent(self) -> Self =
            Self(_mm256_cvtepi32_ps(_mm256_srli_epi32::<23>(_mm256_castps_si256(self.0)))) - self.splat(127.0);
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
        fn blend_bits(self, mask: u32, other: Self) -> Self = {
            let mask = self.splat(f32::from_bits(mask)).0;
            Self(_mm512_or_ps(_mm512_and_ps(mask, self.0), _mm512_andnot_ps(mask, other.0)))
        };
        fn round(self) -> Self = Self(_mm512_roundscale_ps::<NEAREST>(self.0));
        fn scale(self, n: Self) -> Self = Self(_mm512_scalef_ps(self.0, n.0));
        fn scale_far(self, n: Self) -> Self = Self(_mm512_scalef_ps(self.0, n.0));
        fn exponent(self) -> Self = Self(_mm512_getexp_ps(self.0));
    }
}
