//! The rule of quantiles.

use crate::AxisNames;
use crate::shape::After;
use crate::shape::rules::{Drops, Extends, HasShape, MayMix, TakesAxes, sealed};

/// As [`ReducesAxes`](crate::rules::ReducesAxes), and `Out` has the axes of the shape `R` before those that are left.
pub trait SummarisesAxes<L, R, Out, At>: TakesAxes<L> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, L, R, Given, Marked, Over, Others, Out, I>
    SummarisesAxes<L, R, Out, (Over, Others, I)> for T
where
    L: AxisNames<Names = Given>,
    After<Given, L>: AxisNames<MarkedOr<()> = Marked>,
    Marked: MayMix<L, Given, Over>,
    After<Over, S>: Drops<Over, Others, I>,
    After<Others, R>: Extends<Others, Out>,
{
    sealed!(impl);
}
