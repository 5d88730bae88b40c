//! Element types that a vector converts in its registers, as it loads and stores them.

use half::{bf16, f16};

use super::{Floats, MAX_LANES, Precision};
use crate::Element;

/// An element type that can be computed on as `T`.
pub(crate) trait Stored<T: Precision = f32>: Element {
    /// As [`Vector::load`](super::Vector::load): lanes past `n` keep their value in `rest`.
    ///
    /// # Safety
    ///
    /// That many elements must be readable.
    unsafe fn load<V: Floats<T>>(rest: V, from: *const Self, n: usize) -> V;

    /// As [`Vector::store`](super::Vector::store), rounding to the nearest. For `u8` the values must be exact.
    ///
    /// # Safety
    ///
    /// That many elements must be writable.
    unsafe fn store<V: Floats<T>>(value: V, to: *mut Self, n: usize);
}

impl<T: Precision> Stored<T> for T {
    #[inline(always)]
    unsafe fn load<V: Floats<T>>(rest: V, from: *const T, n: usize) -> V {
        // SAFETY: the conditions are the same.
        unsafe { rest.load(from, n) }
    }

    #[inline(always)]
    unsafe fn store<V: Floats<T>>(value: V, to: *mut T, n: usize) {
        // SAFETY: the conditions are the same.
        unsafe { value.store(to, n) }
    }
}

macro_rules! narrow {
    ($($E:ty: $load:ident $store:ident;)*) => {$(
        impl<T: Precision> Stored<T> for $E {
            #[inline(always)]
            unsafe fn load<V: Floats<T>>(rest: V, from: *const Self, n: usize) -> V {
                // SAFETY: the caller vouches for `n` elements, and only a single vector is ever ragged.
                unsafe {
                    if V::LANES > MAX_LANES || n >= V::LANES {
                        return rest.$load(from.cast());
                    }
                    let mut lanes = [Self::default(); MAX_LANES];
                    copy_few(lanes.as_mut_ptr(), from, n);
                    rest.$load(lanes.as_ptr().cast()).first(n, rest)
                }
            }

            #[inline(always)]
            unsafe fn store<V: Floats<T>>(value: V, to: *mut Self, n: usize) {
                // SAFETY: as for `load`.
                unsafe {
                    if V::LANES > MAX_LANES || n >= V::LANES {
                        return value.$store(to.cast());
                    }
                    let mut lanes = [Self::default(); MAX_LANES];
                    value.first(n, value.of(0.0)).$store(lanes.as_mut_ptr().cast());
                    copy_few(to, lanes.as_ptr(), n);
                }
            }
        }
    )*};
}

narrow! {
    f16: load_f16 store_f16;
    bf16: load_bf16 store_bf16;
    u8: load_bytes store_bytes;
}

/// Copies fewer than 16 elements. A call would make the loop around it save every vector register.
#[inline(always)]
unsafe fn copy_few<E: Copy>(to: *mut E, from: *const E, n: usize) {
    macro_rules! pieces {
        ($($len:literal)*) => {$(
            if n & $len != 0 {
                let at = n & !(2 * $len - 1);
                // SAFETY: the caller vouches for `n` elements of both, and this piece ends within them.
                unsafe { *to.add(at).cast::<[E; $len]>() = *from.add(at).cast() };
            }
        )*};
    }
    pieces!(8 4 2 1);
}
