//! The rules of `resize`.

use crate::AxisNames;
use crate::ops::convolution::rules::RenameEach;
use crate::shape::After;
use crate::shape::rules::{Becomes, Drops, HasShape, MayMix, TakesAxes, sealed};

/// One, two or three axes. `Checked` is `Self`.
#[diagnostic::on_unimplemented(
    message = "expected one, two or three axes, found `{Self}`",
    label = "these are the axes of a signal, a picture or a volume",
    note = "leave out the batch and the channels, which pass through",
    note = "error index: picture-axes"
)]
pub trait UpToThree<Checked> {}
#[diagnostic::do_not_recommend]
impl<A> UpToThree<Self> for (A,) {}
#[diagnostic::do_not_recommend]
impl<A, B> UpToThree<Self> for (A, B) {}
#[diagnostic::do_not_recommend]
impl<A, B, C> UpToThree<Self> for (A, B, C) {}

/// `Out` has each of `New` where its fellow in `Along` stood.
#[diagnostic::on_unimplemented(
    message = "`{New}` must name one axis for each of `{Along}`",
    label = "each new axis takes the place of an old one",
    note = "list the new axes in the order of the old ones, each with its size",
    note = "error index: picture-axes"
)]
pub trait ResizedTo<Along, New, Out, I> {}
#[diagnostic::do_not_recommend]
impl<S, Along, New, Out, I> ResizedTo<Along, New, Out, I> for S
where
    Along: AsMany<New>,
    S: RenameEach<Along, New, I, Out = Out>,
{
}

pub trait AsMany<Other> {}
impl<A, X> AsMany<(X,)> for (A,) {}
impl<A, B, X, Y> AsMany<(X, Y)> for (A, B) {}
impl<A, B, C, X, Y, Z> AsMany<(X, Y, Z)> for (A, B, C) {}

/// The tensor has the one, two or three axes `L`, which are mixed. `Out` has `New` in their places.
pub trait ResizesAxes<L, New, Out, At>: TakesAxes<L> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, L, Given, Marked, Over, Others, Along, New, Found, Out, I, J>
    ResizesAxes<L, New, Out, (Over, Along, (Others, Found, I, J))> for T
where
    L: AxisNames<NamedShape = Given>,
    After<Given, L>: AxisNames<MarkedOr<()> = Marked>,
    Marked: MayMix<L, Given, Over>,
    After<Over, S>: Drops<Over, Others, I>,
    After<Others, Over>: UpToThree<Along>,
    After<Along, After<New, S>>: ResizedTo<Along, New, Found, J>,
    Found: Becomes<Out>,
{
    sealed!(impl);
}
