//! The rules that the signatures of several families of operations show. `shape/rules/mod.rs` says how they are made.

use crate::shape::After;
use crate::shape::axis::Dim;
use crate::shape::rules::{
    Becomes, Covers, Drops, Has, HasShape, MayMix, NoStretch, Replace, Resizable, SameSize, Settled,
    TakesAxes, TakesAxis, sealed,
};
use crate::{AxisName, AxisNames, Shape, Tensor};

/// The tensor has the axis that `A` names, which is `Found`.
pub trait HasAxis<A, Found, At>: TakesAxis<A> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, A, Name, Found, I> HasAxis<A, Found, (Name, I, ())> for T
where
    A: AxisName<NamedAxis = Name>,
    After<Name, S>: Has<Name, I>,
    After<I, Name>: Becomes<Found>,
{
    sealed!(impl);
}

/// The tensor has each axis that `L` names.
pub trait HasAxes<L, At>: TakesAxes<L> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, L, Over, Others, I> HasAxes<L, (Over, Others, I)> for T
where
    L: AxisNames<Names = Over>,
    After<Over, S>: Drops<Over, Others, I>,
{
    sealed!(impl);
}

/// The tensor has the axis `A`, and `Out` is its shape without that axis.
pub trait DropsAxis<A, Out, At>: TakesAxis<A> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, A, Name, Out, I> DropsAxis<A, Out, (Name, I, ())> for T
where
    A: AxisName<NamedAxis = Name>,
    After<Name, S>: Replace<Name, (), Out, I>,
{
    sealed!(impl);
}

/// The tensor has the axis `A`, and `Out` is its shape with `New` in that place.
pub trait ReplacesAxis<A, New, Out, At>: TakesAxis<A> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, A, Name, New, Out, I> ReplacesAxis<A, New, Out, (Name, I, ())> for T
where
    A: AxisName<NamedAxis = Name>,
    After<Name, S>: Replace<Name, (New,), Out, I>,
{
    sealed!(impl);
}

/// The tensor has the axis `A`, which is [`Resizable`]. `Out` is its own shape.
pub trait ResizesAxis<A, Out, At>: TakesAxis<A> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, A, Name: Dim, Out, Holds, Others, I>
    ResizesAxis<A, Out, (Name, Holds, (Others, I))> for T
where
    A: AxisName<NamedAxis = Name>,
    After<Name, S>: Replace<Name, (), Others, I>,
    Others: Shape<Then<Name>: Resizable<Name::DeclaredSize, Holds>>,
    After<Holds, S>: Becomes<Out>,
{
    sealed!(impl);
}

/// The tensor has the axis `A`, whose positions are mixed. An independent axis needs [`across`](crate::across).
pub trait MixesAxis<A, At>: TakesAxis<A> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, A, Given, Name, Others, I> MixesAxis<A, (Name, I, Others)> for T
where
    A: AxisName<NamedAxis = Given>,
    Given: MayMix<A, Given, Name>,
    After<Name, S>: Replace<Name, (), Others, I>,
{
    sealed!(impl);
}

/// As [`MixesAxis`], for one axis or a list.
pub trait MixesAxes<L, At>: TakesAxes<L> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, L, Given, Marked, Over, Others, I> MixesAxes<L, (Over, Others, I)> for T
where
    L: AxisNames<Names = Given>,
    After<Given, L>: AxisNames<MarkedOr<()> = Marked>,
    Marked: MayMix<L, Given, Over>,
    After<Over, S>: Drops<Over, Others, I>,
{
    sealed!(impl);
}

/// As [`MixesAxis`], and `Out` is the tensor's shape without that axis.
pub trait ReducesAxis<A, Out, At>: TakesAxis<A> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, A, Given, Name, Out, I> ReducesAxis<A, Out, (Name, I, ())> for T
where
    A: AxisName<NamedAxis = Given>,
    Given: MayMix<A, Given, Name>,
    After<Name, S>: Replace<Name, (), Out, I>,
{
    sealed!(impl);
}

/// As [`MixesAxes`], and `Out` is the tensor's shape without those axes.
pub trait ReducesAxes<L, Out, At>: TakesAxes<L> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, L, Given, Marked, Over, Out, I> ReducesAxes<L, Out, (Over, I)> for T
where
    L: AxisNames<Names = Given>,
    After<Given, L>: AxisNames<MarkedOr<()> = Marked>,
    Marked: MayMix<L, Given, Over>,
    After<Over, S>: Drops<Over, Out, I>,
{
    sealed!(impl);
}

/// As [`MixesAxis`], and `Out` is the tensor's shape with `New` in that place.
pub trait MapsAxis<A, New, Out, At>: TakesAxis<A> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, A, Given, Name, New, Out, I> MapsAxis<A, New, Out, (Name, I, ())> for T
where
    A: AxisName<NamedAxis = Given>,
    Given: MayMix<A, Given, Name>,
    After<Name, S>: Replace<Name, (New,), Out, I>,
{
    sealed!(impl);
}

/// The tensor has the axes `A` and `Second`, of the [`SameSize`], whose positions are mixed. `Out` is its shape
/// without them.
pub trait ReducesSquare<A, Second, Out, At>: TakesAxis<A> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, A, Given, Name: Dim, Second: Dim, Others, Out, I>
    ReducesSquare<A, Second, Out, (Name, Others, I)> for T
where
    A: AxisName<NamedAxis = Given>,
    Given: MayMix<A, Given, Name>,
    After<Name, S>: Drops<After<Name, After<Second, (Name, Second)>>, Others, I>,
    Others: Shape<Then<Name>: SameSize<Second, Name::DeclaredSize>> + Becomes<Out>,
{
    sealed!(impl);
}

/// The tensor has each axis of the shape `R`, and no bare `1` beside those. It is checked after `Earlier`.
pub trait Broadcasts<R, Earlier, At> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, R, Earlier: Settled<Found = Found>, Found, Extra, I>
    Broadcasts<R, Earlier, (Extra, I)> for T
where
    After<Found, S>: Covers<R, Extra, I>,
    Extra: NoStretch<S, R>,
{
    sealed!(impl);
}

impl<S, E, D> HasShape for Tensor<S, E, D> {
    type Shape = S;
}
