//! The rules of `grid_sample`.

use crate::AxisNames;
use crate::ops::resize::rules::UpToThree;
use crate::shape::rules::{
    Becomes, Drops, HasShape, MayMix, Merge, Replace, Settled, TakesAxes, Without, sealed,
};
use crate::shape::{After, Prepend, Shape};

crate::axes! {
    /// Keeps the place of the axes that are sampled.
    pub Sampled,
}

/// The tensor has the one, two or three axes `L`, which are mixed, beside the `Others`. It is checked after `Earlier`.
pub trait SamplesAxes<L, Earlier, Others, At>: TakesAxes<L> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, L, Earlier, Given, Marked, Over, Rest, Along, Others, I>
    SamplesAxes<L, Earlier, Others, (Over, Along, (Rest, I))> for T
where
    After<Earlier, L>: AxisNames<NamedShape = Given>,
    After<Given, L>: AxisNames<MarkedOr<()> = Marked>,
    Marked: MayMix<L, Given, Over>,
    After<Over, S>: Drops<Over, Rest, I>,
    After<Rest, Over>: UpToThree<Along>,
    After<Along, Rest>: Becomes<Others>,
{
    sealed!(impl);
}

/// `Checked` is `Points`, once the grid fits.
#[diagnostic::on_unimplemented(
    message = "a grid with axes `{Self}` does not fit the coordinate `{Coordinate}` and the points `{Points}`",
    label = "the grid needs those axes, and may have any of `{Others}`",
    note = "list every axis of the grid that the picture lacks among the points; if two axes mean the same, `rename` one",
    note = "error index: picture-axes"
)]
pub trait Locates<Coordinate, Points, Others, Checked, I> {}
#[diagnostic::do_not_recommend]
impl<R, Coordinate, Points, Others, Batch, Channels, Checked, I, J>
    Locates<Coordinate, Points, Others, Checked, (Batch, Channels, I, J)> for R
where
    Points: Prepend<Coordinate>,
    R: Without<Points::Out, I, Rest = Batch>,
    After<Batch, Others>: Without<Batch, J, Rest = Channels>,
    Channels: Shape<Then<Points> = Checked>,
{
}

/// The grid `R` has the axes `Coordinate` and `Points`, and otherwise only some of the tensor's `Others`. `Out` is the
/// tensor's shape with `Points` in place of the axes that `Earlier` has found.
pub trait GridFor<R, Coordinate, Points, Others, Out, Earlier, At> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, R, Coordinate, Points, Others, Out, Earlier, Checked, Marked, Found, I, J, K>
    GridFor<R, Coordinate, Points, Others, Out, Earlier, (Checked, Marked, Found, I, J, K)> for T
where
    Earlier: Settled,
    After<Others, After<Points, R>>: Locates<Coordinate, Points, Others, Checked, I>,
    After<Checked, S>: Merge<Earlier::Found, Sampled, Marked, J>,
    Marked: Replace<Sampled, Checked, Found, K>,
    Found: Becomes<Out>,
{
    sealed!(impl);
}
