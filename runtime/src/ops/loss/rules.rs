//! The rules of the losses.

use crate::Float;
use crate::shape::After;
use crate::shape::rules::{Reorder, Settled, sealed};

/// The target has the axes of this shape, in any order.
#[diagnostic::on_unimplemented(
    message = "the prediction has axes `{Self}`, but the target has `{Target}`",
    label = "a loss never broadcasts",
    note = "`squeeze` or `select` an axis too many, `merge` the parts of a product, or `rename` axes that mean the same",
    note = "error index: loss-axes"
)]
pub trait Predicts<Target, At> {
    sealed!();
}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<S, Target, At> Predicts<Target, At> for S
where
    S: Reorder<Target, At>,
{
    sealed!(impl);
}

/// These are the axes of labels: the `Rows` of the logits, in any order. They are checked after `Earlier`.
#[diagnostic::on_unimplemented(
    message = "the logits have axes `{Rows}` beside the classes, but the labels have `{Self}`",
    label = "each row of logits needs one label",
    note = "labels are positions on the class axis, so they have all the other axes and not that one",
    note = "error index: loss-axes"
)]
pub trait Labels<Rows, Earlier, At> {
    sealed!();
}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<R, Rows, Earlier: Settled<Found = Found>, Found, At> Labels<Rows, Earlier, At> for R
where
    After<Found, Rows>: Reorder<R, At>,
{
    sealed!(impl);
}

/// These elements are [`Float`]. They are checked after `Earlier`.
#[diagnostic::on_unimplemented(
    message = "this needs floating-point elements, not `{Self}`",
    label = "the elements are `{Self}`",
    note = "convert first with `.cast::<f32>()`",
    note = "error index: unsupported-elements"
)]
pub trait Logits<Earlier> {
    sealed!();
}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<E, Earlier: Settled<Found = Found>, Found> Logits<Earlier> for E
where
    After<Found, E>: Float,
{
    sealed!(impl);
}
