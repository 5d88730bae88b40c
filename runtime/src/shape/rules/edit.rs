//! Editing a shape in place.

use super::{Has, Without, sealed};
use crate::shape::axis::{AxisList, Rest};
use crate::shape::{After, Concat, Prepend, Shape, Uncons};
use std::ops::Sub;
use typenum::{B1, Min, Minimum, Sub1, U0, U8, UInt};

/// `Out` is `Self`, but knowing `Out` tells the compiler nothing about `Self`.
pub trait Becomes<Out> {}
impl<S> Becomes<S> for S {}

/// Removes `Axes`, which is one axis or a tuple.
#[diagnostic::on_unimplemented(
    message = "cannot find `{Axes}` in a tensor with axes `{Self}`",
    label = "the tensor has only `{Self}`",
    note = "name axes that the tensor has, each once; a reduction or `select` drops one, and a loss without `_each` drops all",
    note = "error index: absent-axis"
)]
pub trait Drops<Axes, Out, I> {}
#[diagnostic::do_not_recommend]
impl<S: Without<Axes::Shape, I, Rest = Out>, Axes: AxisList, Out, I> Drops<Axes, Out, I> for S {}

/// Puts the tuple `New` where `A` was.
#[diagnostic::on_unimplemented(
    message = "no axis `{A}` in a tensor with axes `{Self}`",
    label = "`{A}` is not one of `{Self}`",
    note = "name an axis that the tensor has; an earlier reduction or `select` may have dropped it",
    note = "error index: absent-axis"
)]
pub trait Replace<A, New, Out, I> {}
#[diagnostic::do_not_recommend]
impl<S, A, New, Out, I, Head, Tail, End> Replace<A, New, Out, I> for S
where
    S: Has<A, I, Before = Head, After = Tail>,
    New: Concat<Tail, Out = End>,
    Head: Concat<End, Out = Out>,
{
}

/// Puts the tuple `More` after `Self`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` and `{More}` together are more than 8 axes",
    label = "a tensor has at most 8 axes",
    note = "`merge` two of them into a declared product",
    note = "error index: too-many-axes"
)]
pub trait Extends<More, Out> {}
#[diagnostic::do_not_recommend]
impl<S: Concat<More, Out = Out>, More, Out> Extends<More, Out> for S {}

/// Puts `Whole` where the earliest of `Parts` was.
#[diagnostic::on_unimplemented(
    message = "cannot find `{Parts}` in a tensor with axes `{Self}`",
    label = "the tensor has only `{Self}`",
    note = "name axes that the tensor has, each once",
    note = "error index: absent-axis"
)]
pub trait Merge<Parts, Whole, Out, I> {}
#[diagnostic::do_not_recommend]
impl<S, Parts, Whole, Out, I> Merge<Parts, Whole, Out, I> for S where
    S: Without<Parts, I, Rest: Insert<S::Index, Whole, Out = Out>> + Earliest<Parts, I>
{
}

pub trait Earliest<Parts, I> {
    type Index;
}
impl<S> Earliest<(), ()> for S {
    type Index = U8;
}
impl<S, Parts: Uncons, I, J, Here, Later> Earliest<Parts, (I, J)> for S
where
    S: Has<Parts::Head, I, Before: Shape<Rank = Here>, Rest: Earliest<Parts::Tail, J, Index = Later>>,
    Here: Min<Later>,
{
    type Index = Minimum<Here, Later>;
}

pub trait Insert<Index, A> {
    type Out: Shape;
}
impl<S: Prepend<A>, A> Insert<U0, A> for S {
    type Out = S::Out;
}
impl<S, U, B, A> Insert<UInt<U, B>, A> for S
where
    UInt<U, B>: Sub<B1>,
    S: Uncons<Tail: Insert<Sub1<UInt<U, B>>, A, Out: Prepend<S::Head>>>,
{
    type Out = <<S::Tail as Insert<Sub1<UInt<U, B>>, A>>::Out as Prepend<S::Head>>::Out;
}

/// What `lift` hands to its function, `Folded`, and what it folds, `Kept`.
#[diagnostic::on_unimplemented(
    message = "cannot find `{Over}` in a tensor with axes `{Self}`",
    label = "the tensor has only `{Self}`",
    note = "name axes that the tensor has, each once",
    note = "error index: absent-axis"
)]
pub trait Folds<Over, Kept, Folded, I> {}
#[diagnostic::do_not_recommend]
impl<S, Over: AxisList, Kept, Folded, I> Folds<Over, Kept, Folded, I> for S
where
    S: Without<Over::Shape, I, Rest = Kept>,
    Kept: Shape<Then<Over::Shape>: Prepend<Rest, Out = Folded>>,
{
}

/// This shape has [`Rest`]. `Out` has `Kept` instead, ahead of the other axes.
#[diagnostic::on_unimplemented(
    message = "the function given to `lift` must keep the axis `Rest`, but it returns `{Self}`",
    label = "`Rest` stands for `{Kept}` here",
    note = "make the function generic over its first axis, and return that axis (the result may have at most 8)",
    note = "error index: lifted-function"
)]
pub trait Unfolds<Kept, Out, At> {
    sealed!();
}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<R, Kept, Own, Out, I> Unfolds<Kept, Out, I> for R
where
    After<Kept, R>: Has<Rest, I, Rest = Own>,
    Kept: Concat<Own, Out = Out>,
{
    sealed!(impl);
}
