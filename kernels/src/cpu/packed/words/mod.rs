//! Vectors of 32-bit words, and the products of their bytes.

#[cfg(target_arch = "aarch64")]
pub(super) mod neon;
#[cfg(target_arch = "x86_64")]
pub(super) mod x86;

use half::f16;

use crate::cpu::simd::{Floats, Portable, Vector};

/// Like any vector, one of these exists only if the processor has its instructions. So do the `unsafe` functions
/// that make one.
pub(super) trait Words: Copy {
    /// As many `f32`.
    type Floats: Floats;
    const LANES: usize = <Self::Floats as Vector<f32>>::LANES;
    /// What [`add_products`](Self::add_products) adds to each code of 8 bits.
    const SIGNED_BIAS: i32 = 0;

    /// The address need not be aligned.
    unsafe fn load(from: *const u32) -> Self;
    unsafe fn splat(word: i32) -> Self;
    /// Loads and widens an `f16` for each lane.
    unsafe fn halves(from: *const u16) -> Self::Floats;

    fn and(self, mask: u32) -> Self;
    fn or(self, other: Self) -> Self;
    /// Moves the bits from `from` on to `to` and on, both below 32. What lies outside those may be anything.
    fn moved(self, from: u32, to: u32) -> Self;
    /// Takes the words as signed.
    fn to_floats(self) -> Self::Floats;

    /// The value of a word below 256, as an `i8`.
    #[inline(always)]
    fn signed_byte(self) -> Self::Floats {
        self.and(0x7f).to_floats() - self.and(0x80).to_floats()
    }

    /// Adds to `sums[row][strip]` the 16 products of the bytes of `codes[strip]` with those of `x[row]`. The codes have
    /// this many `bits`, and no activation is -128.
    unsafe fn add_products<const R: usize, const C: usize>(
        sums: &mut [[Self; C]; R],
        codes: [[Self; 4]; C],
        x: [*const [i32; 4]; R],
        bits: u32,
    );
}

/// An array of `$len` values, made with no closure that the compiler might build without the vectors' instructions.
macro_rules! each {
    ($at:ident in $len:expr => $value:expr) => {{
        let mut all = [const { std::mem::MaybeUninit::uninit() }; $len];
        for $at in 0..$len {
            all[$at].write($value);
        }
        $crate::cpu::packed::words::written(all)
    }};
}
pub(super) use each;

/// # Safety
///
/// Each element must have been written.
#[inline(always)]
pub(super) unsafe fn written<T: Copy, const N: usize>(all: [std::mem::MaybeUninit<T>; N]) -> [T; N] {
    // SAFETY: the caller vouches for the elements, and the two arrays have one layout.
    unsafe { all.as_ptr().cast::<[T; N]>().read() }
}

/// One lane, for any processor.
impl Words for i32 {
    type Floats = Portable<f32, 1, false>;

    #[inline(always)]
    unsafe fn load(from: *const u32) -> Self {
        // SAFETY: the caller vouches for the word.
        Self::from_le(unsafe { from.cast::<Self>().read_unaligned() })
    }

    #[inline(always)]
    unsafe fn splat(word: i32) -> Self {
        word
    }

    #[inline(always)]
    unsafe fn halves(from: *const u16) -> Self::Floats {
        // SAFETY: the caller vouches for the number, and these vectors need no instructions.
        unsafe { Self::Floats::zero().splat(f16::from_bits(u16::from_le(*from)).to_f32_const()) }
    }

    #[inline(always)]
    fn and(self, mask: u32) -> Self {
        self & mask.cast_signed()
    }

    #[inline(always)]
    fn or(self, other: Self) -> Self {
        self | other
    }

    #[inline(always)]
    fn moved(self, from: u32, to: u32) -> Self {
        self >> from << to
    }

    #[inline(always)]
    fn to_floats(self) -> Self::Floats {
        // SAFETY: these vectors need no instructions.
        unsafe { Self::Floats::zero() }.splat(self as f32)
    }

    #[inline(always)]
    unsafe fn add_products<const R: usize, const C: usize>(
        sums: &mut [[Self; C]; R],
        codes: [[Self; 4]; C],
        x: [*const [i32; 4]; R],
        _: u32,
    ) {
        for (sums, x) in sums.iter_mut().zip(x) {
            // SAFETY: the caller vouches for the activations.
            let x = unsafe { x.cast::<[i8; 16]>().read() };
            for (sum, codes) in sums.iter_mut().zip(codes) {
                let codes = codes.map(Self::to_le_bytes);
                let terms = codes.as_flattened().iter().zip(x);
                *sum += terms.map(|(&code, x)| Self::from(code.cast_signed()) * Self::from(x)).sum::<Self>();
            }
        }
    }
}

/// Evaluates `$body` with `$W` bound to the best [`Words`] of this processor, and the constants to the shapes that suit
/// its registers: the strips of one panel, and the rows and strips of a tile. Whatever the body calls on vectors must
/// be `#[inline(always)]`.
///
/// Must stand in an `unsafe` block, though it adds no condition of its own.
macro_rules! with_words {
    (in $choice:expr, |$W:ident, $STRIPS:ident, $R:ident, $C:ident| $body:expr) => {{
        use $crate::cpu::packed::words::{self, Choice};
        macro_rules! run {
            ($with:path, $Words:ty, $rows:literal, $columns:literal) => {
                $with(
                    #[inline(always)]
                    || {
                        type $W = $Words;
                        const $STRIPS: usize = $crate::packing::PANEL / <$Words as words::Words>::LANES;
                        const $R: usize = $rows;
                        const $C: usize = $columns;
                        $body
                    },
                )
            };
        }
        match $choice {
            #[cfg(target_arch = "x86_64")]
            Choice::Vnni => run!(words::x86::with_vnni, std::arch::x86_64::__m512i, 6, 2),
            #[cfg(target_arch = "x86_64")]
            Choice::Avx2 => run!($crate::cpu::simd::x86::with_avx2, std::arch::x86_64::__m256i, 4, 2),
            #[cfg(target_arch = "aarch64")]
            Choice::NeonDot => run!(words::neon::with_dot_product, words::neon::Neon<true>, 4, 2),
            #[cfg(target_arch = "aarch64")]
            Choice::Neon => run!($crate::cpu::simd::with_baseline, words::neon::Neon<false>, 4, 2),
            #[cfg(not(target_arch = "aarch64"))]
            Choice::Scalar => run!($crate::cpu::simd::with_baseline, i32, 4, 1),
        }
    }};
}
pub(super) use with_words;

/// The [`Words`] that this processor has, within the limit of [`Isa`](crate::Isa).
#[derive(Clone, Copy)]
pub(super) enum Choice {
    #[cfg(target_arch = "x86_64")]
    Vnni,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "aarch64")]
    NeonDot,
    #[cfg(target_arch = "aarch64")]
    Neon,
    #[cfg(not(target_arch = "aarch64"))]
    Scalar,
}

impl Choice {
    #[inline]
    pub(super) fn current() -> Self {
        #[cfg(target_arch = "x86_64")]
        return match crate::Isa::current() {
            crate::Isa::Avx512 if is_x86_feature_detected!("avx512vnni") => Self::Vnni,
            crate::Isa::Avx512 | crate::Isa::Avx2 => Self::Avx2,
            crate::Isa::Baseline => Self::Scalar,
        };
        #[cfg(target_arch = "aarch64")]
        return if std::arch::is_aarch64_feature_detected!("dotprod") { Self::NeonDot } else { Self::Neon };
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        Self::Scalar
    }
}
