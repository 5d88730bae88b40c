//! The rules of packed matrices.

use crate::AxisName;
use crate::shape::axis::{AxisList, Dim};
use crate::shape::rules::{Becomes, Has, sealed};
use crate::shape::{After, Prepend};

/// `S` has the two axes of a matrix, in either order, and `A` names the one that is to be the blocked axis `In`.
pub trait BlocksAlong<A, S, Out, In, At> {
    sealed!();
}
#[cfg(not(doc))]
impl<T, S, A, Name, Others, Out, In, At> BlocksAlong<A, S, Out, In, (Name, Others, At)> for T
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
    label = "expected the blocked axis and one other",
    note = "`merge` its other axes into one, and `split` that in the product",
    note = "error index: packed-axis"
)]
pub trait OneAxis<S, Out> {}
#[diagnostic::do_not_recommend]
impl<S, Out> OneAxis<S, Out> for (Out,) {}

/// Weights that are blocked along this axis, or along none, can be contracted over `Over`. `Checked` is then `T`.
#[diagnostic::on_unimplemented(
    message = "these weights are packed in blocks along `{Self}`, so they cannot be contracted over `{Over}`",
    label = "only `{Self}` can be summed over",
    note = "pack them along the axis that the product sums over, or `unpack` them into a tensor",
    note = "error index: packed-axis"
)]
pub trait Allows<Over, T, Checked> {}
#[diagnostic::do_not_recommend]
impl<Over, T> Allows<Over, T, T> for () {}
#[diagnostic::do_not_recommend]
impl<In: Dim, Over: AxisList<Shape: IsOnly<In, T, Checked>>, T, Checked> Allows<Over, T, Checked> for In {}

pub trait IsOnly<In, T, Checked> {}
impl<In, T> IsOnly<In, T, T> for (In,) {}

/// `Over` is the blocked axis `In`, which the axes `S` include. `Y` has `Out`, and then their others.
pub trait MultipliesBlocks<S, Over, Out, In, Y, At> {
    sealed!();
}
#[cfg(not(doc))]
impl<T, S, Over, Out, In, Y, Checked, At> MultipliesBlocks<S, Over, Out, In, Y, (Checked, At)> for T
where
    In: Allows<Over, S, Checked>,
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
