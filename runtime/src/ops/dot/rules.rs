//! The rules of `dot`.

use crate::shape::axis::AxisList;
use crate::shape::rules::{Becomes, HasShape, UnionIs, Without, sealed};
use crate::shape::{After, Shape};
use std::ops::BitAnd;
use typenum::{And, B0, Eq, IsEqual, IsNotEqual, NotEq, U0};

/// One trait for both operands, so that an axis missing from both is one error. If it is missing from one, what the
/// other keeps stays unknown too.
#[diagnostic::on_unimplemented(
    message = "cannot contract `{Self}` with `{R}` over `{Over}`",
    label = "both operands need `{Over}`",
    note = "name an axis that they share; if two axes mean the same, `rename` one to the other first",
    note = "error index: contraction"
)]
pub trait Contracts<R, Over, KeptL, KeptR, I> {}
#[diagnostic::do_not_recommend]
impl<L, R, Over: AxisList, KeptL, KeptR, I, J, X, Y> Contracts<R, Over, KeptL, KeptR, (I, J, X, Y)> for L
where
    L: Without<Over::Shape, I, Rest = X>,
    R: Without<Over::Shape, J, Rest = Y>,
    After<X, After<Y, (X, Y)>>: Becomes<(KeptL, KeptR)>,
{
}

/// `Self` is the union of what the operands keep, so equal ranks mean that all three are the same axes.
#[diagnostic::on_unimplemented(
    message = "both operands would keep `{KeptL}`, so this `dot` gives only a diagonal",
    label = "each position meets only itself",
    note = "for all pairs, `twin` or `rename` the axis on one side; for the diagonal, write `(a * b).sum(axis)`",
    note = "error index: diagonal-product"
)]
pub trait NoDiagonal<KeptL, KeptR, Checked> {}
#[diagnostic::do_not_recommend]
impl<Out: Shape, KeptL: Shape, KeptR: Shape, Checked> NoDiagonal<KeptL, KeptR, Checked> for Out
where
    Out::Rank: IsEqual<KeptL::Rank> + IsEqual<KeptR::Rank> + IsNotEqual<U0>,
    Eq<Out::Rank, KeptL::Rank>: BitAnd<Eq<Out::Rank, KeptR::Rank>>,
    And<Eq<Out::Rank, KeptL::Rank>, Eq<Out::Rank, KeptR::Rank>>:
        BitAnd<NotEq<Out::Rank, U0>, Output: Unless<Out, Checked>>,
{
}

/// Passes `T` on only if `Self` is false, so that nothing follows from a rejected `dot`.
pub trait Unless<T, Checked> {}
impl<T> Unless<T, T> for B0 {}

/// The tensor and the operand, whose shape `W` has the axes `R`, both have the axes `Over`. `Out` has each of their other axes, once, in any order.
pub trait ContractsWith<W, R, Over, Out, At> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, W, R, Over, Out, KeptL, KeptR, Checked, I, J>
    ContractsWith<W, R, Over, Out, (KeptL, KeptR, Checked, I, J)> for T
where
    S: Contracts<R, Over, KeptL, KeptR, I>,
    KeptL: UnionIs<KeptR, Out, Checked, J>,
    Checked: NoDiagonal<KeptL, KeptR, Checked>,
{
    sealed!(impl);
}
