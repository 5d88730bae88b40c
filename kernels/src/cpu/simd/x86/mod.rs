//! Vectors on AVX2 and AVX-512.

mod doubles;
mod singles;

use std::arch::x86_64::*;

use super::Isa;
pub(crate) use doubles::{F64x4, F64x8};
pub(crate) use singles::{BF16_BYTES, F32x8, F32x16};

const NEAREST: i32 = _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC;
const DOWN: i32 = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC;

pub(super) fn detect() -> Isa {
    use is_x86_feature_detected as has;
    if !(has!("avx2") && has!("fma") && has!("bmi2") && has!("f16c")) {
        Isa::Baseline
    } else if has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl") {
        Isa::Avx512
    } else {
        Isa::Avx2
    }
}

#[target_feature(enable = "avx2,fma,bmi2,f16c")]
pub(crate) fn with_avx2<R>(body: impl FnOnce() -> R) -> R {
    // Without an aligned local, vectors are spilled to a stack that is aligned to 16 bytes. Whether a spill then
    // crosses a cache line depends on the callers' frames, and costs a softmax a sixth of its time.
    std::hint::black_box(&mut std::mem::MaybeUninit::<__m256>::uninit());
    body()
}

#[target_feature(enable = "avx2,fma,bmi2,f16c,avx512f,avx512bw,avx512dq,avx512vl")]
pub(crate) fn with_avx512<R>(body: impl FnOnce() -> R) -> R {
    std::hint::black_box(&mut std::mem::MaybeUninit::<__m512>::uninit());
    body()
}

macro_rules! operators {
    ($Vector:ident: $add:ident $sub:ident $mul:ident $div:ident) => {
        operators!(@ $Vector: Add add $add, Sub sub $sub, Mul mul $mul, Div div $div);
    };
    (@ $Vector:ident: $($Trait:ident $method:ident $intrinsic:ident),*) => {$(
        impl $Trait for $Vector {
            type Output = Self;
            methods! { fn $method(self, other: Self) -> Self = Self($intrinsic(self.0, other.0)); }
        }
    )*};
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

use {abreast, operators};
