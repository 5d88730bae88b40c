//! One record for each quantised format. `packed.cuh` has the same records for a GPU.
//!
//! In each group of 32, a weight is `scale * (code - BIAS) + offset`. A record reads these from a panel, for one row in
//! each lane. All its functions need a strip that stands at the start of a block, and a group of that block.

use super::Strip;
use super::words::Words;
use crate::Packing;
use crate::cpu::simd::{Floats, Vector};

pub(super) trait Format {
    const PACKING: Packing;
    /// The bits of a code. Those of 8 are signed.
    const BITS: u32;
    const BIAS: i32 = 0;
    const HAS_OFFSET: bool = false;
    /// Whether each half of a group has a scale of its own.
    const HAS_HALVES: bool = false;

    /// Codes `4 * word..4 * word + 4` of a group, one in each byte.
    unsafe fn codes<W: Words>(strip: Strip, group: usize, word: usize) -> W;

    #[inline(always)]
    unsafe fn scale<W: Words>(strip: Strip, _group: usize, _half: usize) -> W::Floats {
        // SAFETY: the caller vouches for the block, which starts with this.
        unsafe { W::halves(strip.fields(0)) }
    }

    #[inline(always)]
    unsafe fn offset<W: Words>(strip: Strip, _group: usize) -> W::Floats {
        // SAFETY: the caller vouches for the block, in which this comes second.
        unsafe { W::halves(strip.fields(2)) }
    }
}

/// From each byte of the word at `bytes`, `count` bits that start at bit `from`, moved to start at bit `to`.
#[inline(always)]
unsafe fn bits<W: Words>(strip: Strip, bytes: usize, from: usize, count: u32, to: u32) -> W {
    // SAFETY: the caller vouches for the word.
    let word = unsafe { W::load(strip.fields(bytes)) };
    word.moved(from as u32, to).and(0x0101_0101 * (((1 << count) - 1) << to))
}

macro_rules! formats {
    ($($Name:ident { $(const $CONSTANT:ident: $Type:ty = $value:expr;)* $(fn $method:ident$arguments:tt -> $Out:ty = $body:expr;)* })*) => {
        $(
            #[allow(non_camel_case_types, reason = "the formats are known by these names")]
            pub(super) struct $Name;

            impl Format for $Name {
                const PACKING: Packing = Packing::$Name;
                $(const $CONSTANT: $Type = $value;)*
                $(formats!(@ $method $arguments $Out, $body);)*
            }
        )*

        /// Evaluates the first body with `$F` bound to a quantised format's record, or the second with `$E` bound to
        /// the element type of another.
        macro_rules! with_format {
            ($packing:expr, |$F:ident| $quantized:expr, |$E:ident| $floats:expr) => {
                match $packing {
                    $($crate::Packing::$Name => {
                        type $F = $crate::cpu::packed::formats::$Name;
                        $quantized
                    })*
                    $crate::Packing::F32 => {
                        type $E = f32;
                        $floats
                    }
                    $crate::Packing::F16 => {
                        type $E = half::f16;
                        $floats
                    }
                    $crate::Packing::BF16 => {
                        type $E = half::bf16;
                        $floats
                    }
                }
            };
        }
        pub(super) use with_format;
    };
    (@ $method:ident($strip:ident $(, $position:pat)*) $Out:ty, $body:expr) => {
        #[inline(always)]
        unsafe fn $method<W: Words>($strip: Strip $(, $position: usize)*) -> $Out {
            // SAFETY: the caller vouches for the block, which has these fields.
            unsafe { $body }
        }
    };
}

formats! {
    Q8_0 {
        const BITS: u32 = 8;
        fn codes(strip, _, word) -> W = W::load(strip.fields(2 + 4 * word));
    }
    Q4_0 {
        const BITS: u32 = 4;
        const BIAS: i32 = 8;
        fn codes(strip, _, word) -> W = nibbles(strip, 2, word);
    }
    Q4_1 {
        const BITS: u32 = 4;
        const HAS_OFFSET: bool = true;
        fn codes(strip, _, word) -> W = nibbles(strip, 4, word);
    }
    Q5_0 {
        const BITS: u32 = 5;
        const BIAS: i32 = 16;
        fn codes(strip, _, word) -> W = nibbles::<W>(strip, 6, word).or(bits(strip, 2, word, 1, 4));
    }
    Q5_1 {
        const BITS: u32 = 5;
        const HAS_OFFSET: bool = true;
        fn codes(strip, _, word) -> W = nibbles::<W>(strip, 8, word).or(bits(strip, 4, word, 1, 4));
    }
    Q4_K {
        const BITS: u32 = 4;
        const HAS_OFFSET: bool = true;
        fn codes(strip, group, word) -> W = bits(strip, 16 + group / 2 * 32 + 4 * word, group % 2 * 4, 4, 0);
        fn scale(strip, group, _) -> W::Floats = multiple::<W>(strip, group, 0);
        fn offset(strip, group) -> W::Floats = multiple::<W>(strip, group, 1) * W::Floats::zero().of(-1.0);
    }
    Q5_K {
        const BITS: u32 = 5;
        const HAS_OFFSET: bool = true;
        fn codes(strip, group, word) -> W =
            Q4_K::codes::<W>(strip.skip(32), group, word).or(bits(strip, 16 + 4 * word, group, 1, 4));
        fn scale(strip, group, half) -> W::Floats = Q4_K::scale::<W>(strip, group, half);
        fn offset(strip, group) -> W::Floats = Q4_K::offset::<W>(strip, group);
    }
    Q6_K {
        const BITS: u32 = 6;
        const BIAS: i32 = 32;
        const HAS_HALVES: bool = true;
        fn codes(strip, group, word) -> W =
            bits::<W>(strip, group / 4 * 64 + group % 2 * 32 + 4 * word, group / 2 % 2 * 4, 4, 0)
                .or(bits(strip, 128 + group / 4 * 32 + 4 * word, group % 4 * 2, 2, 4));
        fn scale(strip, group, half) -> W::Floats = {
            let byte = bits::<W>(strip, 192 + group / 2 * 4, group % 2 * 16 + 8 * half, 8, 0).and(0xff);
            W::halves(strip.fields(208)) * byte.signed_byte()
        };
    }
}

/// The low four bits of a block of 32. The 16 bytes from `start` on have the first half's below the second's.
#[inline(always)]
unsafe fn nibbles<W: Words>(strip: Strip, start: usize, word: usize) -> W {
    // SAFETY: the caller vouches for the bytes.
    unsafe { bits(strip, start + word % 4 * 4, word / 4 * 4, 4, 0) }
}

/// A group's scale (`part` 0) or minimum (1) in Q4_K or Q5_K: six bits of its own, times the block's.
#[inline(always)]
unsafe fn multiple<W: Words>(strip: Strip, group: usize, part: usize) -> W::Floats {
    // SAFETY: the caller vouches for the block.
    unsafe {
        let (own, byte) = (4 + 4 * part, group % 4 * 8);
        let six = match group {
            0..4 => bits::<W>(strip, own, byte, 6, 0),
            _ => bits::<W>(strip, 12, byte + 4 * part, 4, 0).or(bits(strip, own, byte + 6, 2, 4)),
        };
        W::halves(strip.fields(2 * part)) * six.and(0xff).to_floats()
    }
}
