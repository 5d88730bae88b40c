//! The rules of indexing.

use crate::shape::After;
use crate::shape::axis::Dim;
use crate::shape::rules::{
    Becomes, Combines, Extends, HasShape, HasSizes, IsScalar, Merge, Replace, Resizable, Settled, TakesAxis,
    sealed,
};
use crate::{AxisName, Integer};

/// The tensor has the axis `A` beside the `Others`, and is read or written along it for an operand of the shape `R`.
pub trait IndexedAlong<A, R, Others, At>: TakesAxis<A> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, A, R, Name, Others, I> IndexedAlong<A, R, Others, (Name, I, ())> for T
where
    // In `table.take(ids)` the operand stands in the axis's place, and rustc's count of the arguments says enough.
    After<R, A>: AxisName<NamedAxis = Name>,
    After<Name, S>: Replace<Name, (), Others, I>,
{
    sealed!(impl);
}

/// `V` has the axes of the indices `R` and these, which are the tensor's others.
#[diagnostic::on_unimplemented(
    message = "values with axes `{V}` do not fit the indices",
    label = "they need the indices' axes `{R}` and the tensor's other axes `{Self}`, and no more",
    note = "`expand` the values along an axis that they lack, or `rename` one",
    note = "error index: operand-axes"
)]
pub trait TakesValues<R, V, At> {
    sealed!();
}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<Others: Combines<R, V, At>, R, V, At> TakesValues<R, V, At> for Others {
    sealed!(impl);
}

/// These elements are an [`Integer`] type. They are checked after `Earlier`.
#[diagnostic::on_unimplemented(
    message = "indices must be `i32` or `i64`, not `{Self}`",
    label = "the elements are `{Self}`",
    note = "declare them as in `Tensor![B, T; i64]`, or convert them with `.cast::<i64>()`",
    note = "error index: unsupported-elements"
)]
pub trait Indices<Earlier> {
    sealed!();
}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<F, Earlier: Settled<Found = Found>, Found> Indices<Earlier> for F
where
    After<Found, F>: Integer,
{
    sealed!(impl);
}

/// `A` names an axis with its size, and `Out` has it after the tensor's axes.
pub trait AppendsAxis<A, Out, At>: TakesAxis<A> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, A, Name, Out, Checked> AppendsAxis<A, Out, (Name, Checked, ())> for T
where
    A: AxisName<NamedAxis = Name>,
    After<Name, A>: HasSizes<Checked>,
    After<Checked, S>: Extends<(Name,), Out>,
{
    sealed!(impl);
}

/// The tensor has the axis `A` and no other, and `Found` is [`Resizable`].
pub trait CountsAlong<A, Found, At>: TakesAxis<A> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, A, Name, Found: Dim, Others, I> CountsAlong<A, Found, (Name, I, Others)> for T
where
    A: AxisName<NamedAxis = Name>,
    After<Name, S>: Replace<Name, (), Others, I>,
    Others: OnlyAxis<Name, S>,
    After<I, Found>: Counted<Found::DeclaredSize>,
{
    sealed!(impl);
}

/// The tensor has the axes of the shape `M`. `Out` has `Found`, which is [`Resizable`], where the earliest of them stood.
pub trait PicksWhere<M, Found, Out, At> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, M, Found: Dim, Picked, Out, I> PicksWhere<M, Found, Out, (M, Picked, I)> for T
where
    After<M, After<Found, S>>: Merge<M, Found, Picked, I>,
    After<Picked, Found>: Counted<Found::DeclaredSize>,
    Picked: Becomes<Out>,
{
    sealed!(impl);
}

#[diagnostic::on_unimplemented(
    message = "`nonzero` takes a mask along `{A}` alone, not one with axes `{S}`",
    label = "each position of `{Self}` would have its own count",
    note = "`select` or reduce the other axes, or `merge` them with `{A}`",
    note = "error index: operand-axes"
)]
pub trait OnlyAxis<A, S> {}

#[diagnostic::do_not_recommend]
impl<Others: IsScalar, A, S> OnlyAxis<A, S> for Others {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` has size `{Shown}`, but only the mask can tell how many positions there are",
    label = "this must be a run-time axis",
    note = "declare one with no size; for a generic axis, add the bound `{Self}: Resizable`",
    note = "error index: fixed-axis-resized"
)]
pub trait Counted<Shown> {}

#[diagnostic::do_not_recommend]
impl<A: Resizable<Shown>, Shown> Counted<Shown> for A {}
