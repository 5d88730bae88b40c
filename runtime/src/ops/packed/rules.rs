//! The rules of packed matrices.

use crate::AxisName;
use crate::shape::axis::AxisList;
use crate::shape::rules::{Becomes, Has, sealed};
use crate::shape::{After, Prepend};

/// These are the two axes of a matrix, in either order, and `A` names the one called `In`.
pub trait BlocksAlong<A, Out, In, At> {
    sealed!();
}
#[cfg(not(doc))]
impl<S, A, Name, Others, Out, In, At> BlocksAlong<A, Out, In, (Name, Others, At)> for S
where
    A: AxisName<NamedAxis = Name>,
    After<Name, S>: Has<Name, At, Rest = Others>,
    After<Others, Others>: OneAxis<S, Out>,
    After<Others, Name>: Becomes<In>,
{
    sealed!(impl);
}

#[diagnostic::on_unimplemented(
    message = "only a matrix can be packed, but this tensor has axes `{S}`",
    label = "expected the blocked axis and `{Out}`",
    note = "`merge` its other axes into one, and `split` that in the product",
    note = "error index: packed-axis"
)]
pub trait OneAxis<S, Out> {}
#[diagnostic::do_not_recommend]
impl<S, Out> OneAxis<S, Out> for (Out,) {}

/// These axes are just `In`. `Checked` is `T`, once that is known.
#[diagnostic::on_unimplemented(
    message = "these weights are packed in blocks along `{In}`, so they cannot be contracted over `{Self}`",
    label = "only `{In}` can be summed over",
    note = "pack them along the axis that the product sums over, or `unpack` them into a tensor",
    note = "error index: packed-axis"
)]
pub trait IsBlocked<In, T, Checked> {}
#[diagnostic::do_not_recommend]
impl<In, T> IsBlocked<In, T, T> for (In,) {}

/// `Over` is the blocked axis `In`, which these axes include. `Y` has `Out`, and then their others.
pub trait MultipliesBlocks<Over, Out, In, Y, At> {
    sealed!();
}
#[cfg(not(doc))]
impl<S, Over: AxisList, Out, In, Y, Checked, At> MultipliesBlocks<Over, Out, In, Y, (Checked, At)> for S
where
    Over::Shape: IsBlocked<In, S, Checked>,
    Checked: Has<In, At, Rest: Prepend<Out, Out = Y>>,
{
    sealed!(impl);
}

/// The argument names `Out`, the axis of a packed matrix that is not blocked.
#[diagnostic::on_unimplemented(
    message = "these weights are packed in blocks along `{In}`, so only `{Out}` can be indexed",
    label = "expected `{Out}`",
    note = "name the other axis, or `unpack` the weights into a tensor",
    note = "error index: packed-axis"
)]
pub trait NamesRows<Out, In> {
    sealed!();
}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<A: AxisName<NamedAxis: Becomes<Out>>, Out, In> NamesRows<Out, In> for A {
    sealed!(impl);
}
