//! The rules of counting.

use crate::AxisNames;
use crate::shape::After;
use crate::shape::axis::Dim;
use crate::shape::rules::{Becomes, HasShape, MayMix, Merge, Resizable, TakesAxes, sealed};

/// As [`MixesAxes`](crate::rules::MixesAxes), and `Out` has `New` where the earliest of those axes stood.
pub trait GroupsAxes<L, New, Out, At>: TakesAxes<L> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, L, New, Given, Marked, Names, Over, Found, Out, I>
    GroupsAxes<L, New, Out, (Over, Found, (Names, I))> for T
where
    L: AxisNames<Names = Given>,
    After<Given, L>: AxisNames<MarkedOr<()> = Marked>,
    Marked: MayMix<L, Given, Names>,
    After<Names, L>: AxisNames<NamedShape = Over>,
    After<Over, After<New, S>>: Merge<Over, New, Found, I>,
    Found: Becomes<Out>,
{
    sealed!(impl);
}

/// As [`GroupsAxes`], where `New` is [`Resizable`]. `Over` is the shape that `L` names.
pub trait FindsDistinct<L, New, Over, Out, At>: TakesAxes<L> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, L, New: Dim, Given, Marked, Names, Over, Found, Out, I>
    FindsDistinct<L, New, Over, Out, (Over, Found, (Names, I))> for T
where
    L: AxisNames<Names = Given>,
    After<Given, L>: AxisNames<MarkedOr<()> = Marked>,
    Marked: MayMix<L, Given, Names>,
    After<Names, L>: AxisNames<NamedShape = Over>,
    After<Over, After<New, S>>: Merge<Over, New, Found, I>,
    After<Found, New>: Tallied<New::DeclaredSize>,
    Found: Becomes<Out>,
{
    sealed!(impl);
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` has size `{Shown}`, but only the elements can tell how many are distinct",
    label = "`{Self}` must be a run-time axis",
    note = "declare one with no size; for a generic axis, add the bound `{Self}: Resizable`",
    note = "error index: fixed-axis-resized"
)]
pub trait Tallied<Shown> {}

#[diagnostic::do_not_recommend]
impl<A: Resizable<Shown>, Shown> Tallied<Shown> for A {}
