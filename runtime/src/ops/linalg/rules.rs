//! The rules of matrices. Each that has a parameter `Matrix` follows the check of the matrix itself, whose `At` that is.

use crate::AxisName;
use crate::shape::After;
use crate::shape::rules::{
    Becomes, Drops, Has, HasShape, MayMix, Replace, Settled, TakesAxis, Without, sealed,
};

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

/// The tensor has the axes `A` and `Column`, of any sizes, whose positions are mixed. `Batch` is its other axes.
pub trait HasMatrix<A, Column, Batch, At>: TakesAxis<A> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, A, Given, Row, Column, Others, Batch, I>
    HasMatrix<A, Column, Batch, (Row, Others, I)> for T
where
    A: AxisName<NamedAxis = Given>,
    Given: MayMix<A, Given, Row>,
    After<Row, S>: Drops<After<Row, After<Column, (Row, Column)>>, Others, I>,
    Others: Becomes<Batch>,
{
    sealed!(impl);
}

/// `Out` is the tensor's shape, in which the matrix's rows and `Column` have changed places.
pub trait InvertsAxes<Column, Out, Matrix, At> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, Row, Column, Out, Matrix, Others, Halfway, Found, I, J>
    InvertsAxes<Column, Out, Matrix, (Halfway, Found, I, J)> for T
where
    Matrix: Settled<Named = Row, Found = Others>,
    After<Others, S>: Replace<Row, (Column,), Halfway, I> + Has<Column, J>,
    // `Halfway` has the name twice, and the position tells which is meant.
    After<J, Halfway>: Replace<Column, (Row,), Found, J>,
    Found: Becomes<Out>,
{
    sealed!(impl);
}

/// `Left` has `New` in place of `Column`, and `Right` has it in place of the matrix's rows. `Values` is `Left` without
/// the rows.
pub trait FactorsAlong<New, Column, Left, Values, Right, Matrix, At> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, New, Row, Column, Left, Values, Right, Matrix, Others, Rowless, I, J, K>
    FactorsAlong<New, Column, Left, Values, Right, Matrix, (Rowless, I, J, K)> for T
where
    Matrix: Settled<Named = Row, Found = Others>,
    After<Others, After<New, S>>:
        Replace<Column, (New,), Left, J> + Replace<Row, (New,), Right, I> + Replace<Row, (), Rowless, I>,
    After<I, Rowless>: Replace<Column, (New,), Values, K>,
{
    sealed!(impl);
}
