//! The rule of `solve`.

use crate::shape::After;
use crate::shape::rules::{Becomes, Has, HasShape, Replace, Settled, Without, sealed};

#[diagnostic::on_unimplemented(
    message = "a right-hand side with axes `{Self}` does not fit the matrix",
    label = "it needs the rows, `{Row}`, and the batch axes `{Batch}`",
    note = "`rename` an axis to `{Row}`, or `expand` a missing batch axis",
    note = "error index: operand-axes"
)]
pub trait Solves<Batch, Row, Column, Out, I> {}
#[diagnostic::do_not_recommend]
impl<R, Batch, Row, Column, Out, Own, I, J, K> Solves<Batch, Row, Column, Out, (Own, I, J, K)> for R
where
    R: Has<Row, I, Rest: Without<Batch, J, Rest = Own>>,
    After<Own, R>: Replace<Row, (Column,), Out, K>,
{
}

/// The right-hand side `R` has the matrix's rows and its `Batch` axes. `Out` is `R` with `Column` in place of the
/// rows.
pub trait SolvesFor<R, Column, Batch, Out, Matrix, At> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, R, Row, Column, Batch, Out, Matrix: Settled<Named = Row>, Found, I>
    SolvesFor<R, Column, Batch, Out, Matrix, (Found, I)> for T
where
    After<Batch, R>: Solves<Batch, Row, Column, Found, I>,
    Found: Becomes<Out>,
{
    sealed!(impl);
}
