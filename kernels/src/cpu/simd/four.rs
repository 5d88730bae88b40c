//! Four vectors that act as one. A polynomial is a long chain of steps that each wait for the last, and a
//! processor looks too few instructions ahead to overlap the chains unless they are interleaved.

use std::ops::{Add, Div, Mul, Sub};

use super::{Floats, Precision, Vector};

#[derive(Clone, Copy)]
pub(crate) struct Four<V>(pub(crate) [V; 4]);

/// Builds the four parts.
macro_rules! parts {
    (|$i:ident| $part:expr) => {
        Four([parts!(0, $i, $part), parts!(1, $i, $part), parts!(2, $i, $part), parts!(3, $i, $part)])
    };
    ($at:literal, $i:ident, $part:expr) => {{
        let $i: usize = $at;
        $part
    }};
}

/// Defines methods that apply to each part, and to the same part of each argument.
macro_rules! each_part {
    ($($method:ident($($argument:ident),*);)*) => {$(
        #[inline(always)]
        fn $method(self, $($argument: Self),*) -> Self {
            parts!(|i| self.0[i].$method($($argument.0[i]),*))
        }
    )*};
}

/// Defines a load, and perhaps a store, that each part does for its share of the elements.
macro_rules! converting {
    ($E:ty: $load:ident $($store:ident)?) => {
        #[inline(always)]
        unsafe fn $load(self, from: *const $E) -> Self {
            // SAFETY: the caller vouches for whole vectors.
            unsafe { parts!(|i| self.0[i].$load(from.add(i * V::LANES))) }
        }
        $(
            #[inline(always)]
            unsafe fn $store(self, to: *mut $E) {
                // SAFETY: the caller vouches for whole vectors.
                unsafe { parts!(|i| self.0[i].$store(to.add(i * V::LANES))) };
            }
        )?
    };
}

macro_rules! operators {
    ($($Trait:ident $method:ident),*) => {$(
        impl<V: Copy + $Trait<Output = V>> $Trait for Four<V> {
            type Output = Self;
            each_part! { $method(other); }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);

impl<T: Copy, V: Vector<T>> Vector<T> for Four<V> {
    const LANES: usize = 4 * V::LANES;
    type Group = Self;

    each_part! {
        mul_add(factor, addend);
        if_less(other, then, otherwise);
        if_at_most(other, then, otherwise);
        if_equal(other, then, otherwise);
        unless_zero(other);
        unless_nan(other);
        max(other);
        min(other);
    }

    #[inline(always)]
    unsafe fn zero() -> Self {
        // SAFETY: the caller vouches for the instructions.
        Self([unsafe { V::zero() }; 4])
    }

    #[inline(always)]
    fn splat(self, value: T) -> Self {
        Self([self.0[0].splat(value); 4])
    }

    #[inline(always)]
    unsafe fn load(self, from: *const T, n: usize) -> Self {
        // SAFETY: the conditions are the same.
        unsafe { self.load_stepped(from, 1, n) }
    }

    #[inline(always)]
    unsafe fn load_stepped(self, from: *const T, step: usize, n: usize) -> Self {
        debug_assert!(n >= Self::LANES, "ragged ends are left to single vectors");
        // SAFETY: the caller vouches for whole vectors.
        unsafe { parts!(|i| self.0[i].load(from.add(i * V::LANES * step), V::LANES)) }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut T, n: usize) {
        debug_assert!(n >= Self::LANES, "ragged ends are left to single vectors");
        // SAFETY: the caller vouches for whole vectors.
        unsafe { parts!(|i| self.0[i].store(to.add(i * V::LANES), V::LANES)) };
    }

    #[inline(always)]
    fn first(self, n: usize, _rest: Self) -> Self {
        debug_assert!(n >= Self::LANES, "ragged ends are left to single vectors");
        self
    }

    #[inline(always)]
    fn exchange(self, distance: usize) -> Self {
        parts!(|i| self.0[i ^ (distance / V::LANES)].exchange(distance % V::LANES))
    }

    #[inline(always)]
    fn head(self) -> T {
        self.0[0].head()
    }
}

impl<T: Precision, V: Floats<T>> Floats<T> for Four<V> {
    const FUSES: bool = V::FUSES;
    type Chains = Self;

    each_part! {
        sqrt();
        round();
        nearest();
        floor();
        scale(n);
        scale_far(n);
        exponent();
    }

    #[inline(always)]
    fn abreast(self) -> Self {
        V::four_abreast(self)
    }

    #[inline(always)]
    fn blend_bits(self, mask: u64, other: Self) -> Self {
        parts!(|i| self.0[i].blend_bits(mask, other.0[i]))
    }

    #[inline(always)]
    fn has_nan(self) -> bool {
        self.0[0].has_nan() | self.0[1].has_nan() | self.0[2].has_nan() | self.0[3].has_nan()
    }

    converting!(u16: load_f16 store_f16);
    converting!(u16: load_bf16);
    converting!(u8: load_bytes);

    #[inline(always)]
    unsafe fn store_bf16(self, to: *mut u16) {
        // SAFETY: the conditions are the same.
        unsafe { V::store_four_bf16(self, to, false) }
    }

    #[inline(always)]
    unsafe fn store_exact_bf16(self, to: *mut u16) {
        // SAFETY: the conditions are the same.
        unsafe { V::store_four_bf16(self, to, true) }
    }

    #[inline(always)]
    unsafe fn store_bytes(self, to: *mut u8) {
        // SAFETY: the conditions are the same.
        unsafe { V::store_four_bytes(self, to) }
    }
}

impl<V: Copy> Four<V> {
    /// Combines the four into one.
    #[inline(always)]
    pub(crate) fn merge(self, combine: impl Fn(V, V) -> V) -> V {
        combine(combine(self.0[0], self.0[1]), combine(self.0[2], self.0[3]))
    }
}
