//! Questions about two shapes: `(&&&&Shapes(l, r)).align()`.
//!
//! Equal shapes and scalars are tried first. They need no look-up, so they are cheap, and they work in a function
//! that is generic over a whole shape.
//!
//! | Question | Answer |
//! |---|---|
//! | `align` | the shape of an element-wise result, checked |
//! | `larger` | the same, unchecked |
//! | `fit` | the left shape, if the right one can be written into it |
//! | `reorder` | the right shape, if it has the left one's axes |

use super::unbounded::LacksTheBoundAxis;
use crate::shape::rules::{Becomes, ByRank, Covers, NoStretch, Reorder, UnlessStretched};
use crate::shape::{After, Shape, Uncons};
use std::marker::PhantomData;

pub struct Shapes<L, R>(pub PhantomData<L>, pub PhantomData<R>);

/// `Shapes`, once both are known. A probe would take a shape that an earlier error left unknown for any other, and fail
/// when a later line settles it. A receiver of unknown type instead makes rustc give up on the call in silence.
pub fn known<L, R>(left: PhantomData<L>, right: PhantomData<R>) -> After<L, After<R, Shapes<L, R>>> {
    Shapes(left, right)
}

/// The shape of a plain value that is written to, about which Rust has the last word.
pub struct Unchecked;

pub fn shape<S>() -> PhantomData<S> {
    PhantomData
}

macro_rules! answers {
    ($($question:ident)*) => {$(
        fn $question(&self) -> PhantomData<S> {
            PhantomData
        }
    )*};
}

pub trait Equal<S> {
    answers!(align larger fit);
}
// Written as `Shapes<S, S>`, it would take a shape left unknown by an earlier error to be the other operand's.
impl<L, R, S> Equal<S> for &&&Shapes<L, R> where After<R, L>: Becomes<R> + Becomes<S> {}

/// Here an unknown shape does take the other, so that an annotation can name the axes of a tensor being loaded.
pub trait InOrder<S> {
    answers!(reorder);
}
impl<S> InOrder<S> for &&&Shapes<S, S> {}

pub trait RightScalar<S> {
    answers!(align larger fit);
}
impl<S> RightScalar<S> for &&Shapes<S, ()> {}

pub trait LeftScalar<S> {
    answers!(align larger);
}
impl<S> LeftScalar<S> for &Shapes<(), S> {}

/// A missing bound is reported where the chain ends.
pub trait EitherUnbounded<S> {
    answers!(align larger);
}
impl<S, R> EitherUnbounded<LacksTheBoundAxis<S>> for &Shapes<LacksTheBoundAxis<S>, R> {}
impl<L: Uncons, S> EitherUnbounded<LacksTheBoundAxis<S>> for &Shapes<L, LacksTheBoundAxis<S>> {}

pub trait ByName<L, R> {
    fn align<Big, Small, Extra, Out, I>(&self) -> PhantomData<Out>
    where
        L: ByRank<R, Big, Small>,
        Big: Covers<Small, Extra, I>,
        Extra: NoStretch<Big, Small>,
        Extra: Shape<HasOne: UnlessStretched<Big, Out>>,
    {
        PhantomData
    }

    fn larger<Big, Small>(&self) -> PhantomData<Big>
    where
        L: ByRank<R, Big, Small>,
    {
        PhantomData
    }

    fn fit<Extra, I>(&self) -> PhantomData<L>
    where
        L: Covers<R, Extra, I>,
        Extra: NoStretch<L, R>,
    {
        PhantomData
    }

    fn reorder<I>(&self) -> PhantomData<R>
    where
        L: Reorder<R, I>,
    {
        PhantomData
    }
}
impl<L, R> ByName<L, R> for Shapes<L, R> {}

pub trait PlainTarget<S> {
    answers!(fit);
}
impl<R> PlainTarget<Unchecked> for &Shapes<Unchecked, R> {}
