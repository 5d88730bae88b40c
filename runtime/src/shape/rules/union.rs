//! The axes of a result that has those of two operands.

use super::{Without, sealed};
use crate::Shape;

/// Checks a given result. Only `tensor!` can work one out, since traits cannot say "lacks this axis".
#[diagnostic::on_unimplemented(
    message = "axes `{Self}` and `{R}` do not make `{Out}`",
    label = "the result has each axis of `{Self}` and `{R}`, once",
    note = "mend the annotation, or put the call in `tensor!`, which works the axes out",
    note = "error index: unexpected-axes"
)]
pub trait UnionIs<R, Out, Checked, I> {}

#[diagnostic::do_not_recommend]
impl<L, R, Out, New, I, J, K, Checked> UnionIs<R, Out, Checked, (I, J, K, New)> for L
where
    Out: Without<L, I, Rest = New> + Without<R, J>,
    R: Without<New, K, Rest: Shape<Then<Out> = Checked>>,
{
}

/// `Out` has each axis of this shape and of `R`, once, in any order.
#[diagnostic::on_unimplemented(
    message = "axes `{Self}` and `{R}` do not make `{Out}`",
    label = "the result has each axis of `{Self}` and `{R}`, once",
    note = "mend the annotation, or put the call in `tensor!`, which works the axes out",
    note = "error index: unexpected-axes"
)]
pub trait Combines<R, Out, At> {
    sealed!();
}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<L, R, Out, Checked, I> Combines<R, Out, (Checked, I)> for L
where
    L: UnionIs<R, Out, Checked, I>,
{
    sealed!(impl);
}
