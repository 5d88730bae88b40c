//! `a + b` becomes `let (l, r, rest) = shape.__pair(a, b); rest.arithmetic(op, l + r, shape)`.
//!
//! Two plain values meet the user's own operator, with Rust's inference for literals. With a tensor on either side
//! the operator gets two `Inert`s, and `rest` does the work.

use super::lazy::{Lazy, Plain, plain};
use super::operand::{MeetsElements, MeetsNumber, Side};
use crate::named::Chain;
use crate::tensor::device::SameDevice;
use crate::tensor::element::{Computes, HasBits, Shifts};
use shapewise_kernels::{Binary, Unary};
use std::marker::PhantomData;
use std::ops;

pub struct Inert;

macro_rules! inert {
    ($($op:ident $method:ident $assign:ident $assign_method:ident),*) => {$(
        impl ops::$op for Inert {
            type Output = ();
            fn $method(self, _: Self) {}
        }
        impl ops::$assign for Inert {
            fn $assign_method(&mut self, _: Self) {}
        }
    )*};
}
inert!(
    Add add AddAssign add_assign, Sub sub SubAssign sub_assign, Mul mul MulAssign mul_assign,
    Div div DivAssign div_assign, Rem rem RemAssign rem_assign, BitAnd bitand BitAndAssign bitand_assign,
    BitOr bitor BitOrAssign bitor_assign, BitXor bitxor BitXorAssign bitxor_assign,
    Shl shl ShlAssign shl_assign, Shr shr ShrAssign shr_assign
);

impl ops::Neg for Inert {
    type Output = ();
    fn neg(self) {}
}
impl ops::Not for Inert {
    type Output = ();
    fn not(self) {}
}
// Comparisons borrow their operands.
impl ops::Deref for Inert {
    type Target = u8;
    fn deref(&self) -> &u8 {
        &0
    }
}

pub trait Pair<R> {
    type Parts;
    fn parts(self, right: R) -> Self::Parts;
}
impl<L: ?Sized, R: ?Sized, HeldL, HeldR> Pair<Plain<R, HeldR>> for Plain<L, HeldL> {
    type Parts = (HeldL, HeldR, Keep);
    fn parts(self, right: Plain<R, HeldR>) -> Self::Parts {
        (self.0, right.0, Keep)
    }
}
impl<N: ?Sized, H, S, E, D> Pair<Lazy<S, E, D>> for Plain<N, H> {
    type Parts = (Inert, Inert, Fuse<E, D, Self>);
    fn parts(self, right: Lazy<S, E, D>) -> Self::Parts {
        (Inert, Inert, Fuse { chain: right.chain(), other: self, flipped: true, types: PhantomData })
    }
}
impl<S, E, D, R> Pair<R> for Lazy<S, E, D> {
    type Parts = (Inert, Inert, Fuse<E, D, R>);
    fn parts(self, right: R) -> Self::Parts {
        (Inert, Inert, Fuse { chain: self.chain(), other: right, flipped: false, types: PhantomData })
    }
}

/// A method of the result's shape. If an error in an operand has left that without a type, the rest is silent.
pub trait Pairs: Sized {
    #[inline]
    fn __pair<L: Pair<R>, R>(self, left: L, right: R) -> L::Parts {
        left.parts(right)
    }
}
impl<S> Pairs for PhantomData<S> {}

/// Wraps what the user's own operator gave.
pub struct Keep;

macro_rules! keep {
    (binary: $($binary:ident)*; unary: $($unary:ident)*) => {
        impl Keep {
            $(pub fn $binary<N, S>(self, _: Binary, value: N, _: PhantomData<S>) -> Plain<N, N> {
                plain(value)
            })*
            $(pub fn $unary<N>(self, value: N) -> Plain<N, N> {
                plain(value)
            })*
        }
    };
}
keep!(binary: arithmetic compare logic shift; unary: negate invert);

/// A chain with elements `E` on the device `D`, and the other operand.
pub struct Fuse<E, D, Other> {
    chain: Chain,
    other: Other,
    /// Whether the chain is the right operand.
    flipped: bool,
    types: PhantomData<(E, D)>,
}

// Bounds on the impl would turn each error into "method exists, but its trait bounds...".
impl<E, D, Other: Side> Fuse<E, D, Other> {
    #[track_caller]
    fn apply<K: MeetsNumber<Other::Number, N>, N>(self, op: Binary) -> Chain {
        let other = self.other.beside::<K, N>(&self.chain);
        if self.flipped { other.binary(op, self.chain) } else { self.chain.binary(op, other) }
    }

    #[track_caller]
    pub fn arithmetic<S, K, N, Out, At>(self, op: Binary, (): (), _: PhantomData<S>) -> Lazy<S, Out, At>
    where
        E: Computes<K>,
        K: MeetsNumber<Other::Number, N>,
        N: MeetsElements<Other::Element<K>, Out>,
        Other::Device: SameDevice<D, At>,
    {
        Lazy::new(self.apply::<K, N>(op))
    }

    #[track_caller]
    pub fn compare<S, At>(self, op: Binary, _: bool, _: PhantomData<S>) -> Lazy<S, bool, At>
    where
        E: MeetsElements<Other::Element<E>> + MeetsNumber<Other::Number>,
        Other::Device: SameDevice<D, At>,
    {
        Lazy::new(self.apply::<E, E>(op))
    }

    #[track_caller]
    pub fn logic<S, K, N, Out, At>(self, op: Binary, (): (), _: PhantomData<S>) -> Lazy<S, Out, At>
    where
        E: HasBits<K>,
        K: MeetsNumber<Other::Number, N>,
        N: MeetsElements<Other::Element<K>, Out>,
        Other::Device: SameDevice<D, At>,
    {
        Lazy::new(self.apply::<K, N>(op))
    }

    #[track_caller]
    pub fn shift<S, K, N, Out, At>(self, op: Binary, (): (), _: PhantomData<S>) -> Lazy<S, Out, At>
    where
        E: Shifts<K>,
        K: MeetsNumber<Other::Number, N>,
        N: MeetsElements<Other::Element<K>, Out>,
        Other::Device: SameDevice<D, At>,
    {
        Lazy::new(self.apply::<K, N>(op))
    }
}

impl<N> Plain<N, N> {
    /// `pair`, for one operand.
    pub fn single(self) -> (N, Keep) {
        (self.0, Keep)
    }
}

impl<S, E, D> Lazy<S, E, D> {
    pub fn single(self) -> (Inert, Self) {
        (Inert, self)
    }

    pub fn negate<K>(self, (): ()) -> Lazy<S, K, D>
    where
        E: Computes<K>,
    {
        Lazy::new(self.chain().unary(Unary::Neg))
    }

    pub fn invert<K>(self, (): ()) -> Lazy<S, K, D>
    where
        E: HasBits<K>,
    {
        Lazy::new(self.chain().unary(Unary::Not))
    }
}

/// The left side of `&&` or `||`. `Rest` stays unknown if it is refused, which silences the right side.
#[diagnostic::on_unimplemented(
    message = "`&&` and `||` take one `bool`, not `{Self}`",
    label = "this cannot short-circuit element by element",
    note = "combine masks with `&` and `|`, as in `(x > 0.0) & (x < 1.0)`",
    note = "error index: mask-as-bool"
)]
pub trait Condition<Rest> {
    fn split(self) -> (bool, Rest);
}
#[diagnostic::do_not_recommend]
impl Condition<Keep> for bool {
    fn split(self) -> (bool, Keep) {
        (self, Keep)
    }
}

pub fn condition<C: Condition<Rest>, Rest>(left: C) -> (bool, Rest) {
    left.split()
}

impl Keep {
    /// Takes the right side, and then the result.
    pub fn next(&self, value: bool) -> bool {
        value
    }
}

#[diagnostic::on_unimplemented(
    message = "`if` takes one `bool`, not `{Self}`",
    label = "this cannot branch element by element",
    note = "choose for each element with `mask.if_else(a, b)`, or ask one question, as in `mask.any(B).item()`",
    note = "error index: mask-as-bool"
)]
pub trait Branches {
    fn decide(self) -> bool;
}
#[diagnostic::do_not_recommend]
impl Branches for bool {
    fn decide(self) -> bool {
        self
    }
}

pub fn branch(condition: impl Branches) -> bool {
    condition.decide()
}
