//! The rule of `solve`.

use crate::shape::After;
use crate::shape::rules::{Has, Replace, Without};

#[diagnostic::on_unimplemented(
    message = "a right-hand side with axes `{Self}` does not fit the matrix",
    label = "it needs the rows, `{Row}`, and the batch axes `{Batch}`",
    note = "`rename` an axis to `{Row}`, or `expand` a missing batch axis"
)]
pub trait Solves<Batch, Row, Column, Out, I> {}
#[diagnostic::do_not_recommend]
impl<R, Batch, Row, Column, Out, Own, I, J, K> Solves<Batch, Row, Column, Out, (Own, I, J, K)> for R
where
    R: Has<Row, I, Rest: Without<Batch, J, Rest = Own>>,
    After<Own, R>: Replace<Row, (Column,), Out, K>,
{
}
