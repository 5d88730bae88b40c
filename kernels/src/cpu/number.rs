//! The types that the CPU computes in. Narrower element types widen to one of them.

use super::math::Exponential;
use super::simd::{Floats, Portable, Precision, Vector};
use crate::{DType, Element, Scalar};

/// The type that elements of `dtype` are computed in. `bool` is computed as bytes that hold 0 or 1.
#[inline]
pub(crate) fn widened(dtype: DType) -> DType {
    match dtype {
        DType::F16 | DType::BF16 => DType::F32,
        DType::I32 | DType::U8 => DType::I64,
        wide => wide,
    }
}

/// The type in which an element-wise program holds values of `dtype`. Only half precision is widened.
#[inline]
pub(crate) fn held(dtype: DType) -> DType {
    if matches!(dtype, DType::F16 | DType::BF16) { DType::F32 } else { dtype }
}

/// Runs `$body` with `$T` bound to the [`Number`] in which `$dtype` is [`held`].
macro_rules! with_held {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::dtype::with_element!(@ $dtype, $T, $body, F32 | F16 | BF16 => f32, F64 => f64, I64 => i64, I32 => i32, U8 | Bool => u8)
    };
}
pub(crate) use with_held;

/// A type to compute in. Integers wrap.
pub(crate) trait Number: Element {
    /// What a buffer of these is, as an array's element type.
    const HELD: DType;
    const ZERO: Self;
    const ONE: Self;
    /// The widest instruction set worth the time to compile loops over this type for.
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
    const WIDEST: super::Isa;

    type Baseline: Vector<Self>;
    type Avx2: Vector<Self>;
    type Avx512: Vector<Self>;

    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    /// An integer over 0 gives 0; callers that can meet that case report it themselves.
    fn over(self, other: Self) -> Self;
    /// `self * factor + addend`, rounded once.
    fn fused(self, factor: Self, addend: Self) -> Self;

    #[inline(always)]
    fn of(value: f64) -> Self {
        Self::from_scalar(Scalar::Float(value))
    }

    #[inline(always)]
    fn to_f64(self) -> f64 {
        f64::from_scalar(self.to_scalar())
    }

    #[inline(always)]
    fn is_nan(self) -> bool {
        self.partial_cmp(&self).is_none()
    }
}

/// A floating-point [`Number`].
pub(crate) trait Real:
    Precision
    + Number<
        Baseline: Floats<Self, Group: Floats<Self>> + Exponential,
        Avx2: Floats<Self, Group: Floats<Self>> + Exponential,
        Avx512: Floats<Self, Group: Floats<Self>> + Exponential,
    >
{
}

impl Real for f32 {}
impl Real for f64 {}

macro_rules! number {
    ($ty:ty, $held:ident, $widest:ident, [$baseline:ty, $avx2:ty, $avx512:ty],
     |$a:ident, $b:ident, $c:ident| $plus:expr, $minus:expr, $times:expr, $over:expr, $fused:expr) => {
        impl Number for $ty {
            const HELD: DType = DType::$held;
            const ZERO: Self = 0 as $ty;
            const ONE: Self = 1 as $ty;
            const WIDEST: super::Isa = super::Isa::$widest;

            type Baseline = $baseline;
            type Avx2 = $avx2;
            type Avx512 = $avx512;

            number!(@ plus, $a, [$b], $plus);
            number!(@ minus, $a, [$b], $minus);
            number!(@ times, $a, [$b], $times);
            number!(@ over, $a, [$b], $over);
            number!(@ fused, $a, [$b, $c], $fused);
        }
    };
    (@ $name:ident, $a:ident, [$($other:ident),*], $body:expr) => {
        #[inline(always)]
        fn $name(self, $($other: Self),*) -> Self {
            let $a = self;
            $body
        }
    };
    (real $ty:ty, $held:ident, $widest:ident, $vectors:tt) => {
        number!($ty, $held, $widest, $vectors, |a, b, c| a + b, a - b, a * b, a / b, a.mul_add(b, c));
    };
    (integer $ty:ty, $held:ident, $baseline:ty, $avx2:ty) => {
        number!($ty, $held, Avx2, [$baseline, $avx2, $avx2], |a, b, c| a.wrapping_add(b), a.wrapping_sub(b),
            a.wrapping_mul(b), if b == 0 { 0 } else { a.wrapping_div(b) }, a.times(b).plus(c));
    };
}

/// NEON has a fused multiply-add; x86-64's baseline would call a function for it.
const BASELINE_FUSES: bool = cfg!(target_arch = "aarch64");
type BaselineF32 = Portable<f32, 4, BASELINE_FUSES>;
type BaselineF64 = Portable<f64, 2, BASELINE_FUSES>;

#[cfg(target_arch = "x86_64")]
number!(real f32, F32, Avx512, [BaselineF32, super::simd::x86::F32x8, super::simd::x86::F32x16]);
#[cfg(not(target_arch = "x86_64"))]
number!(real f32, F32, Baseline, [BaselineF32, BaselineF32, BaselineF32]);
#[cfg(target_arch = "x86_64")]
number!(real f64, F64, Avx512, [BaselineF64, super::simd::x86::F64x4, super::simd::x86::F64x8]);
#[cfg(not(target_arch = "x86_64"))]
number!(real f64, F64, Baseline, [BaselineF64, BaselineF64, BaselineF64]);
number!(integer i64, I64, Portable<i64, 2, false>, Portable<i64, 4, false>);
number!(integer i32, I32, Portable<i32, 4, false>, Portable<i32, 8, false>);
number!(integer u8, Bool, Portable<u8, 16, false>, Portable<u8, 16, false>);
