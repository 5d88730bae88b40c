//! Sizes as types, and arithmetic in which a run-time size absorbs everything.

use std::marker::PhantomData;
use std::ops::{Add, Mul};
use typenum::{B0, B1, Prod, Sum, UInt, UTerm, Unsigned};

/// A fixed size, as arithmetic sees it.
pub struct Known<U>(PhantomData<U>);
/// A fixed size, as errors print it.
pub struct Fixed<const N: usize>;
/// A size known only at run time.
pub struct RunTime;

/// `Known` or `RunTime`. The supertraits let generic code rename an axis to its twin, or to a run-time axis.
pub trait Size: Agrees<Self> + Agrees<RunTime> + Sized {
    /// The size, if it is fixed.
    const FIXED: Option<usize>;
    /// The size, or zero for a run-time size.
    const OR_ZERO: usize;
    /// `N` is always `OR_ZERO`; only a declaration, being concrete, can pass it in.
    type DeclaredSize<const N: usize>;
    /// `T`, unless this is a run-time size.
    type IfKnown<T: Size>: Size;
}

impl<U: Unsigned> Size for Known<U> {
    const FIXED: Option<usize> = Some(U::USIZE);
    const OR_ZERO: usize = U::USIZE;
    type DeclaredSize<const N: usize> = Fixed<N>;
    type IfKnown<T: Size> = T;
}

impl Size for RunTime {
    const FIXED: Option<usize> = None;
    const OR_ZERO: usize = 0;
    type DeclaredSize<const N: usize> = Self;
    type IfKnown<T: Size> = Self;
}

macro_rules! arithmetic {
    ($(#[$doc:meta])* $name:ident, $op:ident, $result:ident) => {
        $(#[$doc])*
        pub trait $name<R> {
            /// The result.
            type Out;
        }
        impl<L: $op<R>, R> $name<Known<R>> for Known<L> {
            type Out = Known<$result<L, R>>;
        }
        impl<L> $name<RunTime> for Known<L> {
            type Out = RunTime;
        }
        impl<R> $name<R> for RunTime {
            type Out = RunTime;
        }
    };
}
arithmetic!(
    /// Multiplies sizes.
    Times, Mul, Prod
);
arithmetic!(
    /// Adds sizes.
    Plus, Add, Sum
);

/// `L - R` in a declaration.
#[track_caller]
pub const fn difference<L: Size, R: Size>() -> usize {
    let (Some(left), Some(right)) = (L::FIXED, R::FIXED) else { return 0 };
    left.checked_sub(right).expect("this size would be negative")
}

/// `L / R` in a declaration.
#[track_caller]
pub const fn quotient<L: Size, R: Size>() -> usize {
    let (Some(left), Some(right)) = (L::FIXED, R::FIXED) else { return 0 };
    assert!(right != 0 && left % right == 0, "these sizes do not divide evenly");
    left / right
}

/// The sizes are equal, or only run time can tell.
pub trait Agrees<R, Holds = ()> {}
impl<U> Agrees<Known<U>> for Known<U> {}
impl<U> Agrees<RunTime> for Known<U> {}
impl<R> Agrees<R> for RunTime {}

/// One binary digit of a constant.
pub const fn bit(n: usize, at: u32) -> bool {
    (n as u64 >> at) & 1 == 1
}

/// Appends a binary digit to a typenum integer.
pub trait PushBit<const BIT: bool> {
    /// The longer integer.
    type Out;
}
// typenum's equality needs integers with no leading zeros.
impl PushBit<false> for UTerm {
    type Out = UTerm;
}
impl<U, B> PushBit<false> for UInt<U, B> {
    type Out = UInt<Self, B0>;
}
impl<U> PushBit<true> for U {
    type Out = UInt<U, B1>;
}
