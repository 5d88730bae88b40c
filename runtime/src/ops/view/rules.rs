//! The rules of views.

use crate::shape::After;
use crate::shape::axis::{AxisInfo, Dim};
use crate::shape::rules::{
    AllFound, Becomes, Drops, Extends, Folds, HasPart, HasShape, HasSizes, MayMix, Merge, Reorder, Replace,
    SameSize, Splits, Squeezable, TakesAxes, TakesAxis, Unsqueezable, prerequisite, sealed,
};
use crate::{AxisName, AxisNames, Shape, Tensor, Twin};

/// `L` names each axis of the tensor, and `Out` has them in that order.
pub trait ReordersTo<L, Out, At>: TakesAxes<L> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, L, Order, Out, I> ReordersTo<L, Out, (Order, I)> for T
where
    L: AxisNames<NamedShape = Order>,
    After<Order, S>: Reorder<Order, I>,
    I: AllFound<Order, Out>,
{
    sealed!(impl);
}

/// The tensor has the axis `W`, which is declared as a sum with `Part` in it. `Out` has `Part` in its place.
pub trait NarrowsToPart<W, Part, Out, At>: TakesAxis<W> {
    sealed!();
    #[doc(hidden)]
    const __PARTS: &'static [AxisInfo];
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, W, Whole: Dim, Part, Parts, Found, Out, I, J>
    NarrowsToPart<W, Part, Out, (Whole, I, (Found, Parts, J))> for T
where
    W: AxisName<NamedAxis = Whole>,
    After<Whole, S>: Replace<Whole, (Part,), Found, I>,
    After<I, After<Part, Whole>>: HasPart<Part, Whole::Parts, Parts, J>,
    After<J, Found>: Becomes<Out>,
{
    sealed!(impl);
    const __PARTS: &'static [AxisInfo] = Whole::PARTS;
}

/// The tensor has the axis `A`, of the [`SameSize`] as `New`. `Out` has `New` in its place.
pub trait RenamesAxis<A, New, Out, At>: TakesAxis<A> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, A, Name: Dim, New: Dim, Found, Out, I, Holds>
    RenamesAxis<A, New, Out, (Name, I, (Found, Holds))> for T
where
    A: AxisName<NamedAxis = Name>,
    After<Name, S>: Replace<Name, (New,), Found, I>,
    After<I, After<New, Name>>: SameSize<New, Name::DeclaredSize, New::DeclaredSize, Holds>,
    After<Holds, Found>: Becomes<Out>,
{
    sealed!(impl);
}

/// The tensor has the axis `A`, and `Out` has its [`Twin`] in that place.
pub trait TwinsAxis<A, Out, At>: TakesAxis<A> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, A, Name, Out, I> TwinsAxis<A, Out, (Name, I, ())> for T
where
    A: AxisName<NamedAxis = Name>,
    After<Name, S>: Replace<Name, (Twin<Name>,), Out, I>,
{
    sealed!(impl);
}

/// The tensor has the axes `A` and `Second`, of the [`SameSize`].
pub trait HasSquare<A, Second, At>: TakesAxis<A> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, A, Name: Dim, Second: Dim, Others, I> HasSquare<A, Second, (Name, Others, I)>
    for T
where
    A: AxisName<NamedAxis = Name>,
    After<Name, S>: Drops<After<Name, After<Second, (Name, Second)>>, Others, I>,
    Others: Shape<Then<Name>: SameSize<Second, Name::DeclaredSize>>,
{
    sealed!(impl);
}

/// As [`HasSquare`], and `Out` is the tensor's shape without `Second`.
pub trait KeepsDiagonal<A, Second, Out, At>: TakesAxis<A> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, A, Name: Dim, Second: Dim, Others, Out, I, J>
    KeepsDiagonal<A, Second, Out, (Name, Others, (I, J))> for T
where
    A: AxisName<NamedAxis = Name>,
    After<Name, S>: Drops<After<Name, After<Second, (Name, Second)>>, Others, I>,
    Others: Shape<Then<Name>: SameSize<Second, Name::DeclaredSize>>,
    After<Others, S>: Replace<Second, (), Out, J>,
{
    sealed!(impl);
}

/// `L` names axes with their sizes, and `Out` has them ahead of the tensor's.
pub trait ExpandsBy<L, Out, At>: TakesAxes<L> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, L, New, Out, Checked> ExpandsBy<L, Out, (New, Checked)> for T
where
    L: AxisNames<NamedShape = New>,
    After<New, L>: HasSizes<Checked>,
    After<Checked, New>: Extends<S, Out>,
{
    sealed!(impl);
}

/// The tensor has the axis `A`, which is [`Squeezable`]. `Out` is its shape without that axis.
pub trait SqueezesAxis<A, Out, At>: TakesAxis<A> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, A, Name: Dim, Out, I> SqueezesAxis<A, Out, (Name, I, ())> for T
where
    A: AxisName<NamedAxis = Name>,
    After<Name, S>: Replace<Name, (), Out, I>,
    After<I, Name>: Squeezable<Name::DeclaredSize>,
{
    sealed!(impl);
}

/// The axis `A` is [`Squeezable`], and `Out` has it ahead of the tensor's axes.
pub trait UnsqueezesAxis<A, Out, At>: TakesAxis<A> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, A, Name, Out, Checked> UnsqueezesAxis<A, Out, (Name, Checked, ())> for T
where
    A: AxisName<NamedAxis = Name>,
    Name: Dim + Unsqueezable<<Name as Dim>::DeclaredSize, Checked>,
    After<Checked, (Name,)>: Extends<S, Out>,
{
    sealed!(impl);
}

/// The tensor has the axis `A`, which [`Splits`] into `Parts`. `Out` has those in its place.
pub trait SplitsAxis<A, Parts, Out, At>: TakesAxis<A> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, A, Name: Dim, Parts, Others, Room, Found, Out, I, Holds>
    SplitsAxis<A, Parts, Out, (Name, I, (Others, Holds, Room, Found))> for T
where
    A: AxisName<NamedAxis = Name>,
    After<Name, S>: Replace<Name, (), Others, I>,
    After<I, After<Parts, Name>>: Splits<Parts, Name::DeclaredSize, Name::Parts, Holds>,
    After<Holds, Others>: Extends<Parts, Room>,
    After<Room, S>: Replace<Name, Parts, Found, I>,
    Found: Becomes<Out>,
{
    sealed!(impl);
}

/// The tensor has the axes `L`, into which `Whole` [`Splits`]. `Out` has `Whole` instead, where the earliest of them
/// was.
pub trait MergesAxes<L, Whole, Out, At>: TakesAxes<L> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, L, Parts, Whole: Dim, Found, Out, I, Holds>
    MergesAxes<L, Whole, Out, (Parts, Found, (I, Holds))> for T
where
    L: AxisNames<NamedShape = Parts>,
    After<Parts, S>: Merge<Parts, Whole, Found, I>,
    After<Found, Whole>: Splits<Parts, Whole::DeclaredSize, Whole::Parts, Holds>,
    After<Holds, Found>: Becomes<Out>,
{
    sealed!(impl);
}

/// As [`MixesAxis`](crate::rules::MixesAxis), and `Out` has `Which` and `Within` in place of that axis.
pub trait WindowsAxis<A, Which, Within, Out, At>: TakesAxis<A> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, A, Given, Name, Which, Within, Others, Room, Out, I>
    WindowsAxis<A, Which, Within, Out, (Name, I, (Others, Room))> for T
where
    A: AxisName<NamedAxis = Given>,
    Given: MayMix<A, Given, Name>,
    After<Name, S>: Replace<Name, (), Others, I>,
    Others: Extends<(Which, Within), Room>,
    After<Room, S>: Replace<Name, (Which, Within), Out, I>,
{
    sealed!(impl);
}

/// The tensor has the axes `L`, and the others are `Kept`. `Folded` is [`Rest`](crate::Rest), and then the axes `L`.
pub trait FoldsAround<L, Kept, Folded, At>: TakesAxes<L> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, L, Over, Kept, Folded, I> FoldsAround<L, Kept, Folded, (Over, I)> for T
where
    L: AxisNames<Names = Over>,
    After<Over, S>: Folds<Over, Kept, Folded, I>,
{
    sealed!(impl);
}

/// A function from a `&Tensor<Folded, E, D>` to a `Tensor<R, F, D>`.
#[diagnostic::on_unimplemented(
    message = "`lift` has the axes `{Folded}` for its function, and cannot use `{Self}`",
    label = "expected a function from `&Tensor<{Folded}, {E}>` to a tensor",
    note = "make it generic over its first axis, as in `fn f<N: Axis>(x: &Tensor![N, D])`, and name its other axes in the call",
    note = "error index: lifted-function"
)]
pub trait Lifted<Folded, E, D, R, F, Checked>: FnOnce(&Tensor<Folded, E, D>) -> Tensor<R, F, D> {}
prerequisite!(Lifted<Folded, E, D, R, F> if FnOnce(&Tensor<Folded, E, D>) -> Tensor<R, F, D>);
