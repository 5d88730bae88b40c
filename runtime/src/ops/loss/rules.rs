//! The rules of the losses.

use crate::shape::After;
use crate::shape::rules::{AllFound, Reorder, Settled, sealed};
use crate::tensor::device::SameDevice;
use crate::tensor::element::SameElement;
use crate::tensor::optional::OptionalTensor;
use crate::tensor::rules::Broadcasts;
use crate::{Float, Integer, Shape, Tensor};
use typenum::{B0, B1, IsEqual};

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

/// These are the axes of a target for logits of the shape `S`, in any order: its `Rows` for labels, or all of it for
/// probabilities. They are checked after `Earlier`.
#[diagnostic::on_unimplemented(
    message = "the logits have axes `{S}`, but the target has `{Self}`",
    label = "labels have the axes `{Rows}`",
    note = "labels have all the axes but that of the classes, and probabilities have that one too",
    note = "error index: loss-axes"
)]
pub trait Targets<S, Rows, Earlier, At> {
    sealed!();
}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<R: Shape, S: Shape, Rows, Earlier: Settled<Found = Found>, Found, Want, Bit, I, Done>
    Targets<S, Rows, Earlier, (Bit, Done, (Want, I))> for R
where
    After<Found, R::Rank>: IsEqual<S::Rank, Output = Bit>,
    Bit: Expects<S, Rows, Want>,
    After<Bit, Want>: Reorder<R, I>,
    I: AllFound<(), Done>,
{
    sealed!(impl);
}

/// Whether a target has the rank of the logits, as typenum's bit, decides the axes that it must have.
pub trait Expects<S, Rows, Want> {}
impl<S, Rows> Expects<S, Rows, S> for B1 {}
impl<S, Rows> Expects<S, Rows, Rows> for B0 {}

/// These elements suit the [`Targets`] that were checked `Earlier`: labels are an [`Integer`] type, and probabilities
/// have the type `E` of the logits.
#[diagnostic::on_unimplemented(
    message = "this target cannot hold `{Self}` elements",
    label = "labels are `i32` or `i64`, and probabilities are `{E}` as the logits are",
    note = "a target holds probabilities if it has the axis of the classes, and labels if it does not",
    note = "error index: unsupported-elements"
)]
pub trait TargetElements<E, Earlier> {
    sealed!();
}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<F, E, Earlier: Settled<Named = Bit, Found = Found>, Bit, Found> TargetElements<E, Earlier> for F
where
    After<Found, Bit>: Holds<F, E>,
{
    sealed!(impl);
}

/// As [`Expects`], for the elements.
pub trait Holds<F, E> {}
impl<E> Holds<E, E> for B1 {}
impl<F: Integer, E> Holds<F, E> for B0 {}

/// There are no weights, or they have the class axis alone, and the elements `E` and the device `D` of the logits. They
/// are checked after `Earlier`, which found that axis.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot weigh the classes of these logits",
    label = "the weights must have the axis of the classes, and no other",
    note = "their elements and device must be those of the logits: `{E}` and `{D}`; to weigh samples, multiply the result of `cross_entropy_each_with`",
    note = "error index: loss-axes"
)]
pub trait ClassWeights<E, D, Earlier, At>: OptionalTensor {
    sealed!();
}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<E, D, Earlier> ClassWeights<E, D, Earlier, ()> for () {
    sealed!(impl);
}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
// rustc may quote this impl and the next, so they take few lines.
#[rustfmt::skip]
impl<R: Shape, F, G, E, D, Name, Found, Own, I> ClassWeights<E, D, (Name, Found, Own), I> for &Tensor<R, F, G>
where After<Found, R>: Reorder<(Name,), I>, F: SameElement<E>, G: SameDevice<D>
{
    sealed!(impl);
}

/// There are no weights, or they have some of the axes `S`, and the elements `E` and the device `D` of the logits.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot weigh logits with axes `{S}`",
    label = "the weights may have only axes of the logits",
    note = "their elements and device must be those of the logits: `{E}` and `{D}`",
    note = "error index: loss-axes"
)]
pub trait PositiveWeights<S, E, D, At>: OptionalTensor {
    sealed!();
}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<S, E, D> PositiveWeights<S, E, D, ()> for () {
    sealed!(impl);
}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
#[rustfmt::skip]
impl<R: Shape, F, G, S, E, D, At> PositiveWeights<S, E, D, At> for &Tensor<R, F, G>
where Tensor<S, E, D>: Broadcasts<R, (), At>, F: SameElement<E>, G: SameDevice<D>
{
    sealed!(impl);
}
