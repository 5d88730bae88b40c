//! Turns elements of any type into integers that compare as they do.

use std::ops::{BitAnd, BitXor};
use std::slice::from_raw_parts;

use crate::DType;
use crate::cpu::simd::vectorize;

/// A signed integer as wide as an element.
pub(in crate::cpu) trait Key:
    Copy + Ord + Into<i64> + BitAnd<Output = Self> + BitXor<Output = Self>
{
    const MIN: Self;
    const MAX: Self;
    /// The low bits of `wide`.
    fn low(wide: i64) -> Self;
    /// Negated if `sign` is negative.
    fn signed_as(self, sign: Self) -> Self;
}

macro_rules! keys {
    ($($K:ty),*) => {$(
        #[allow(clippy::unnecessary_cast, reason = "one body serves every width")]
        impl Key for $K {
            const MIN: Self = Self::MIN;
            const MAX: Self = Self::MAX;

            #[inline(always)]
            fn low(wide: i64) -> Self {
                wide as Self
            }

            #[inline(always)]
            fn signed_as(self, sign: Self) -> Self {
                let ones = sign >> (Self::BITS - 1);
                (self ^ ones).wrapping_sub(ones)
            }
        }
    )*};
}
keys!(i8, i16, i32, i64);

/// Runs `$body` with `$K` bound to the [`Key`] of `$size` bytes.
macro_rules! with_key {
    ($size:expr, $K:ident => $body:expr) => {
        with_key!(@ $size, $K, $body, 1 => i8, 2 => i16, 4 => i32, _ => i64)
    };
    (@ $size:expr, $K:ident, $body:expr, $($bytes:pat => $ty:ty),*) => {
        match $size {
            $($bytes => {
                type $K = $ty;
                $body
            })*
        }
    };
}
pub(in crate::cpu) use with_key;

/// An order of one type's elements, in which the least key comes first. Both zeros have one key, as all NaN do.
#[derive(Clone, Copy)]
pub(in crate::cpu) struct Order {
    /// Bytes per element.
    pub(super) size: usize,
    /// All the bits but a float's sign.
    magnitude: i64,
    /// The greatest magnitude that is a number.
    infinity: i64,
    nan: i64,
    /// The bits to invert at the end.
    inverted: i64,
}

impl Order {
    /// NaN is the greatest.
    pub(in crate::cpu) fn new(dtype: DType, descending: bool) -> Self {
        let greatest = i64::MAX >> (64 - 8 * dtype.size());
        let infinity = match dtype {
            DType::F16 => half::f16::INFINITY.to_bits().into(),
            DType::BF16 => half::bf16::INFINITY.to_bits().into(),
            DType::F32 => f32::INFINITY.to_bits().into(),
            DType::F64 => f64::INFINITY.to_bits().cast_signed(),
            _ => greatest,
        };
        let (reversed, unsigned) = (-i64::from(descending), if dtype == DType::U8 { !greatest } else { 0 });
        let magnitude = if dtype.is_float() { greatest } else { -1 };
        Self {
            size: dtype.size(),
            magnitude,
            infinity,
            nan: greatest ^ reversed,
            inverted: reversed ^ unsigned,
        }
    }

    pub(super) fn with_nan_first(self) -> Self {
        Self { nan: i64::MIN >> (64 - 8 * self.size), ..self }
    }

    #[inline(always)]
    pub(in crate::cpu) fn key<K: Key>(self, bits: K) -> K {
        if size_of::<K>() == 1 || (size_of::<K>() == 8 && self.magnitude < 0) {
            return bits ^ K::low(self.inverted);
        }
        let magnitude = bits & K::low(self.magnitude);
        let number = magnitude.signed_as(bits ^ magnitude) ^ K::low(self.inverted);
        if magnitude > K::low(self.infinity) { K::low(self.nan) } else { number }
    }

    #[inline(always)]
    pub(super) fn least<K: Key>(self, elements: &[K]) -> K {
        let mut least = K::MAX;
        for &bits in elements {
            least = least.min(self.key(bits));
        }
        least
    }

    /// Writes the key of each element from `from` on, as an unsigned number.
    ///
    /// # Safety
    ///
    /// As many elements as `keys` has room for must be readable.
    pub(super) unsafe fn write_keys(self, from: *const u8, keys: &mut [u64]) {
        // SAFETY: the caller vouches for the elements.
        with_key!(self.size, K => unsafe {
            let elements = from_raw_parts(from.cast::<K>(), keys.len());
            vectorize!(i32, |_zero| for (key, &bits) in keys.iter_mut().zip(elements) {
                *key = unsigned(self.key(bits));
            })
        })
    }

    /// As [`write_keys`](Self::write_keys), but only the least key of each `block` of `len` elements.
    ///
    /// # Safety
    ///
    /// That many elements must be readable.
    pub(super) unsafe fn write_minima(self, from: *const u8, len: usize, block: usize, minima: &mut [u64]) {
        // SAFETY: the caller vouches for the elements.
        with_key!(self.size, K => unsafe {
            let blocks = from_raw_parts(from.cast::<K>(), len).chunks(block);
            vectorize!(i32, |_zero| for (least, block) in minima.iter_mut().zip(blocks) {
                *least = unsigned(self.least(block));
            })
        })
    }
}

#[inline(always)]
pub(super) fn unsigned<K: Key>(key: K) -> u64 {
    (key.into() ^ i64::MIN).cast_unsigned()
}
