//! What arguments must be: names, names that may be mixed, and names with sizes.

use super::{Decoy, Never, Settled, sealed};
use crate::shape::After;
use crate::{AxisList, AxisName, AxisNames, Measured};

/// `Out` is `T` if no axis of the argument `L` is independent. Otherwise `Self` is the first that is.
#[diagnostic::on_unimplemented(
    message = "this would mix the samples of `{Self}`, which is declared `#[independent]`",
    label = "the result would depend on the other samples",
    note = "name another axis, or write `across({Self})` if the samples are meant to meet; a loss may end in `mean_all()`",
    note = "error index: mixed-samples"
)]
pub trait MayMix<L, T, Out> {}
#[diagnostic::do_not_recommend]
impl<Marked, L: AxisList, T> MayMix<L, T, T> for Marked {}
#[diagnostic::do_not_recommend]
impl<Marked: Never, L, T> MayMix<L, T, (Decoy, T)> for Marked {}

/// The argument names the axis `Name`. It is checked after `Earlier`.
#[diagnostic::on_unimplemented(
    message = "expected an axis name, found `{Self}`",
    label = "this takes one axis, by name and never by number",
    note = "pass a name declared in `axes!`, such as `B`; outside `tensor!`, the bare `1` is `One`",
    note = "error index: axis-by-number"
)]
pub trait NamesAxis<Name, Earlier = ()>: AxisName<NamedAxis = Name> {
    sealed!();
}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<A, Name, Earlier: Settled<Named = First>, First> NamesAxis<Name, Earlier> for A
where
    After<First, A>: AxisName<NamedAxis = Name>,
{
    sealed!(impl);
}

/// The argument names the axes of the shape `Axes`. It is checked after `Earlier`.
#[diagnostic::on_unimplemented(
    message = "expected an axis name or a list of names, found `{Self}`",
    label = "axes go by name, never by number",
    note = "pass a name declared in `axes!`, such as `B`; a list is `[B, T]` inside `tensor!` and `(B, T)` outside",
    note = "a size goes with its name, as in `B::of(32)`",
    note = "error index: axis-by-number"
)]
pub trait NamesAxes<Axes, Earlier = ()>: AxisNames<NamedShape = Axes> {
    sealed!();
}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<L, Axes, Earlier: Settled<Named = First>, First> NamesAxes<Axes, Earlier> for L
where
    After<First, L>: AxisNames<NamedShape = Axes>,
{
    sealed!(impl);
}

/// As [`NamesAxis`], for an axis whose positions are mixed: an independent one needs [`across`](crate::across).
#[diagnostic::on_unimplemented(
    message = "expected an axis name, found `{Self}`",
    label = "this takes one axis, by name and never by number",
    note = "pass a name declared in `axes!`, such as `B`; outside `tensor!`, the bare `1` is `One`",
    note = "error index: axis-by-number"
)]
pub trait NamesAxisToMix<Name, Earlier = ()>: AxisName {
    sealed!();
}
#[cfg(not(doc))]
impl<A, Name, Given, Earlier: Settled<Named = First>, First> NamesAxisToMix<Name, Earlier> for A
where
    After<First, A>: AxisName<NamedAxis = Given>,
    Given: MayMix<A, Given, Name>,
{
    sealed!(impl);
}

/// As [`NamesAxisToMix`], for one axis or a list. `Over` is that axis, or a tuple of them.
#[diagnostic::on_unimplemented(
    message = "expected an axis name or a list of names, found `{Self}`",
    label = "axes go by name, never by number",
    note = "pass a name declared in `axes!`, such as `B`; a list is `[B, T]` inside `tensor!` and `(B, T)` outside",
    note = "a size goes with its name, as in `B::of(32)`",
    note = "error index: axis-by-number"
)]
pub trait NamesAxesToMix<Over>: AxisNames {
    sealed!();
}
#[cfg(not(doc))]
impl<L, Over, Given, Marked> NamesAxesToMix<Over> for L
where
    L: AxisNames<Names = Given>,
    After<Given, L>: AxisNames<MarkedOr<()> = Marked>,
    Marked: MayMix<L, Given, Over>,
{
    sealed!(impl);
}

/// The argument names the axes of the shape `S`, and each is fixed or has its size, as in `(B::of(32), D)`.
#[diagnostic::on_unimplemented(
    message = "expected an axis name or a list of names, found `{Self}`",
    label = "axes go by name, never by number",
    note = "pass a name declared in `axes!`, such as `B`; a list is `[B, T]` inside `tensor!` and `(B, T)` outside",
    note = "a size goes with its name, as in `B::of(32)`",
    note = "error index: axis-by-number"
)]
pub trait GivesShape<S>: AxisNames<NamedShape = S> {
    sealed!();
}
#[cfg(not(doc))]
impl<L, S> GivesShape<S> for L
where
    L: AxisNames<NamedShape = S>,
    After<S, AllSizes>: GivenBy<L>,
{
    sealed!(impl);
}

/// As [`GivesShape`], but it is checked after `Earlier`.
#[diagnostic::on_unimplemented(
    message = "expected an axis name or a list of names, found `{Self}`",
    label = "axes go by name, never by number",
    note = "pass a name declared in `axes!`, such as `B`; a list is `[B, T]` inside `tensor!` and `(B, T)` outside",
    note = "a size goes with its name, as in `B::of(32)`",
    note = "error index: axis-by-number"
)]
pub trait GivesAxes<S, Earlier>: AxisNames {
    sealed!();
}
#[cfg(not(doc))]
impl<L, S, Earlier: Settled<Named = First>, First> GivesAxes<S, Earlier> for L
where
    After<First, L>: AxisNames<NamedShape = S>,
    After<S, AllSizes>: GivenBy<L>,
{
    sealed!(impl);
}

/// The argument names the axis `Name`, which is fixed or has its size. It is checked after `Earlier`.
#[diagnostic::on_unimplemented(
    message = "expected an axis name, found `{Self}`",
    label = "this takes one axis, by name and never by number",
    note = "pass a name declared in `axes!`, such as `B`; outside `tensor!`, the bare `1` is `One`",
    note = "error index: axis-by-number"
)]
pub trait GivesAxis<Name, Earlier = ()>: AxisName<NamedAxis = Name> {
    sealed!();
}
#[cfg(not(doc))]
impl<A, Name, Earlier: Settled<Named = First>, First> GivesAxis<Name, Earlier> for A
where
    After<First, A>: AxisName<NamedAxis = Name>,
    After<Name, AllSizes>: GivenBy<A>,
{
    sealed!(impl);
}

/// As [`GivesShape`], for a shape of two axes.
#[diagnostic::on_unimplemented(
    message = "expected an axis name or a list of names, found `{Self}`",
    label = "axes go by name, never by number",
    note = "pass a name declared in `axes!`, such as `B`; a list is `[B, T]` inside `tensor!` and `(B, T)` outside",
    note = "a size goes with its name, as in `B::of(32)`",
    note = "error index: axis-by-number"
)]
pub trait GivesMatrix<S>: AxisNames<NamedShape = S> {
    sealed!();
}
#[cfg(not(doc))]
impl<L, S, Row> GivesMatrix<S> for L
where
    L: AxisNames<NamedShape = S>,
    After<S, TwoAxes>: AreIn<S, Row = Row>,
    After<Row, AllSizes>: GivenBy<L>,
{
    sealed!(impl);
}

// If these were bounds on the argument itself, rustc would show the message of the rule that asks for them.

/// The sizes of the axes that an argument names.
pub struct AllSizes;

#[diagnostic::on_unimplemented(
    message = "a size is missing from `{L}`",
    label = "a run-time or generic axis needs its size",
    note = "give it with `of`, as in `B::of(32)`, or take it from a tensor with `x.axis(B)`; a generic axis may instead have the bound `A: FixedAxis`",
    note = "error index: missing-size"
)]
pub trait GivenBy<L> {}
#[diagnostic::do_not_recommend]
impl<L: Measured> GivenBy<L> for AllSizes {}

/// The rows and columns of a matrix.
pub struct TwoAxes;

#[diagnostic::on_unimplemented(
    message = "expected two axes, found `{S}`",
    label = "this makes a matrix",
    note = "name its rows and its columns; a square one is `(N, Twin::<N>)`",
    note = "error index: operand-axes"
)]
pub trait AreIn<S> {
    type Row;
}
#[diagnostic::do_not_recommend]
impl<Row, Column> AreIn<(Row, Column)> for TwoAxes {
    type Row = Row;
}
