//! Products of `bf16` activations and weights, two terms at a time, with the `vdpbf16ps` of AVX-512.

use std::arch::x86_64::*;
use std::mem::transmute;
use std::ops::Range;

use half::bf16;

use super::floats::{RATE, ROWS, Terms, part};
use super::{Strip, Task};
use crate::cpu::simd::x86::F32x16;
use crate::cpu::simd::{Vector, methods};
use crate::packing::PANEL;
use crate::{Isa, Result};

/// Brings each row's two weights together, from the two halves of a vector.
static ZIPPED: [u16; 2 * PANEL] = {
    let (mut order, mut at) = ([0; 2 * PANEL], 0);
    while at < order.len() {
        order[at] = (at / 2 + at % 2 * PANEL) as u16;
        at += 1;
    }
    order
};

struct Pairs;

impl Terms<F32x16> for Pairs {
    const STEP: usize = 2;
    type Activation = bf16;

    methods! {
        unsafe fn weights(_: F32x16, strip: Strip, term: usize) -> F32x16 = transmute::<__m512i, F32x16>(
            _mm512_permutexvar_epi16(_mm512_loadu_si512(ZIPPED.as_ptr().cast()), _mm512_loadu_si512(strip.fields(2 * term)))
        );
        unsafe fn activations(zero: F32x16, from: *const bf16) -> F32x16 = zero.splat(from.cast::<f32>().read_unaligned());
        unsafe fn add(total: F32x16, weights: F32x16, activations: F32x16) -> F32x16 = {
            let [weights, activations] = transmute::<[F32x16; 2], [__m512bh; 2]>([weights, activations]);
            transmute::<__m512, F32x16>(_mm512_dpbf16_ps(transmute::<F32x16, __m512>(total), weights, activations))
        };
    }
}

/// Multiplies, if the processor has the instruction, and the sizes suit it.
pub(super) fn multiply(task: &Task<'_>) -> Option<Result<()>> {
    let suits = task.m > 1 && task.weights.columns.is_multiple_of(2);
    (suits && Isa::current() == Isa::Avx512 && is_x86_feature_detected!("avx512bf16")).then(|| {
        // SAFETY: the processor has the instructions, and no other part has these elements of the result.
        task.share([ROWS, 4 * PANEL], 2 * RATE, &|rows, columns| unsafe { in_pairs(task, rows, columns) })
    })
}

#[target_feature(enable = "avx2,fma,bmi2,f16c,avx512f,avx512bw,avx512dq,avx512vl,avx512bf16")]
unsafe fn in_pairs(task: &Task<'_>, rows: Range<usize>, columns: Range<usize>) {
    // SAFETY: the conditions are the same.
    unsafe { part::<Pairs, _, ROWS, 4>(F32x16::zero(), task, rows, columns) }
}
