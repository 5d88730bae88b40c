//! Axes, their sizes, and the rules that all operations share. This file treats flat tuples of axes as lists, in which
//! nothing fails short of the rank limit.

pub(crate) mod axis;
pub(crate) mod rules;
pub(crate) mod size;

use crate::shape::axis::{AxisInfo, Dim};
use crate::shape::rules::{At, Covers, EqualOrScalar, Reorder};
use typenum::{U0, U1, U2, U3, U4, U5, U6, U7, U8, Unsigned};

macro_rules! each_rank {
    ($apply:ident) => {
        $apply!(U0:);
        $apply!(U1: A);
        $apply!(U2: A B);
        $apply!(U3: A B C);
        $apply!(U4: A B C D);
        $apply!(U5: A B C D E);
        $apply!(U6: A B C D E F);
        $apply!(U7: A B C D E F G);
        $apply!(U8: A B C D E F G H);
    };
}
pub(crate) use each_rank;

/// True, as a type.
pub struct Yes;
/// False, as a type.
pub struct No;

pub trait Flag {
    type Or<R: Flag>: Flag;
}
impl Flag for Yes {
    type Or<R: Flag> = Yes;
}
impl Flag for No {
    type Or<R: Flag> = R;
}

mod sealed {
    pub trait Sealed {}
}

/// A shape matches itself and scalars, which generic code could not prove.
pub trait Matches<InOrder>:
    Reorder<Self, InOrder>
    + Covers<Self, (), InOrder>
    + EqualOrScalar<Self, Out = Self>
    + EqualOrScalar<(), Out = Self>
    + Sized
{
}

/// A tuple of at most 8 axes.
///
/// A function that is generic over a whole shape may use every operation that names no axis:
///
/// ```
/// # use shapewise::prelude::*;
/// fn swish<X: Shape>(x: &Tensor<X>) -> Tensor<X> {
///     tensor!(x * x.sigmoid())
/// }
/// ```
///
/// To name some axes and pass the others through, see [`lift`](crate::Tensor::lift).
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a shape",
    label = "a shape is a tuple of at most 8 axes, and a generic one needs the bound `Axis`",
    note = "write the type as `Tensor![B, T]`; a whole generic shape needs the bound `Shape`",
    note = "error index: not-an-axis"
)]
pub trait Shape: Matches<Self::InOrder> + sealed::Sealed + Sized + 'static {
    /// The number of axes.
    const RANK: usize = Self::Rank::USIZE;
    #[doc(hidden)]
    const AXES: &'static [AxisInfo];
    #[doc(hidden)]
    type Rank: Unsigned;
    #[doc(hidden)]
    type HasOne: Flag;
    /// The positions at which `Without` finds this shape's axes in itself.
    #[doc(hidden)]
    type InOrder;
    /// Just `T`, but only once `Self` is known: a check on it stays silent after a failed look-up.
    #[doc(hidden)]
    type Then<T>;
}

macro_rules! any_one {
    () => { No };
    ($a:ident $($rest:ident)*) => { <$a::IsOne as Flag>::Or<any_one!($($rest)*)> };
}
macro_rules! in_order {
    () => { () };
    ($a:ident $($rest:ident)*) => { (At<0>, in_order!($($rest)*)) };
}
macro_rules! shapes {
    ($rank:ident: $($a:ident)*) => {
        impl<$($a),*> sealed::Sealed for ($($a,)*) {}
        impl<$($a: Dim),*> Matches<in_order!($($a)*)> for ($($a,)*) {}
        #[diagnostic::do_not_recommend]
        impl<$($a: Dim),*> Shape for ($($a,)*) {
            const AXES: &'static [AxisInfo] = &[$($a::INFO),*];
            type Rank = $rank;
            type HasOne = any_one!($($a)*);
            type InOrder = in_order!($($a)*);
            type Then<T> = T;
        }
    };
}
each_rank!(shapes);

/// Just `T`, but only once `A` is known. Unlike `Shape::Then`, it resolves for a generic parameter.
pub type After<A, T> = <A as Wait>::Then<T>;

pub trait Wait {
    type Then<T>;
}
impl<A> Wait for A {
    type Then<T> = T;
}

pub trait Uncons {
    type Head: Dim;
    type Tail: Shape;
}

pub trait Prepend<A> {
    type Out: Shape;
}

macro_rules! lists {
    ($rank:ident:) => {};
    ($rank:ident: $head:ident $($a:ident)*) => {
        impl<$head: Dim, $($a: Dim),*> Uncons for ($head, $($a,)*) {
            type Head = $head;
            type Tail = ($($a,)*);
        }
        impl<$head: Dim, $($a: Dim),*> Prepend<$head> for ($($a,)*) {
            type Out = ($head, $($a,)*);
        }
    };
}
each_rank!(lists);

pub trait Concat<More> {
    type Out: Shape;
}
impl<More: Shape> Concat<More> for () {
    type Out = More;
}
impl<S: Uncons<Tail: Concat<More, Out: Prepend<S::Head>>>, More> Concat<More> for S {
    type Out = <<S::Tail as Concat<More>>::Out as Prepend<S::Head>>::Out;
}
