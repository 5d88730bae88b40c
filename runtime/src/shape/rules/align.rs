//! Lining two shapes up by name.

use super::{Settled, Without, sealed};
use crate::shape::axis::Dim;
use crate::shape::{After, No, Shape, Yes};
use typenum::{B0, B1, IsGreaterOrEqual};

/// Rank decides which operand has to contain the other. On tuples this never fails.
#[diagnostic::on_unimplemented(
    message = "cannot line `{Self}` up with `{R}`, since a generic shape shows no axes",
    label = "a generic shape meets only itself and scalars",
    note = "make the function generic over axes, as in `<N: Axis, F: Axis>`, and call it on other ranks with `lift`",
    note = "error index: generic-shape"
)]
pub trait ByRank<R, Big, Small> {}
#[diagnostic::do_not_recommend]
impl<L: Shape, R: Shape, Big, Small> ByRank<R, Big, Small> for L where
    L::Rank: IsGreaterOrEqual<R::Rank, Output: Pick<L, R, Big, Small>>
{
}

pub trait Pick<L, R, First, Second> {}
impl<L, R> Pick<L, R, L, R> for B1 {}
impl<L, R> Pick<L, R, R, L> for B0 {}

/// `Extra` is what `Small` is repeated along.
#[diagnostic::on_unimplemented(
    message = "unintended broadcast: `{Small}` has an axis that `{Self}` lacks",
    label = "`{Self}` meets `{Small}` here",
    note = "`rename` axes that mean the same, reduce or `squeeze` a stray one, or ask for the outer product with `expand`",
    note = "error index: unintended-broadcast"
)]
pub trait Covers<Small, Extra, I> {}
#[diagnostic::do_not_recommend]
impl<Big: Without<Small, I, Rest = Extra>, Small, Extra, I> Covers<Small, Extra, I> for Big {}

#[diagnostic::on_unimplemented(
    message = "unintended broadcast: `{Big}` has a size-1 axis that `{Small}` lacks",
    label = "a bare `1` never stretches",
    note = "drop it with `.squeeze(1)`: names already line the axes up",
    note = "error index: size-one-broadcast"
)]
pub trait NoStretch<Big, Small> {}
#[diagnostic::do_not_recommend]
impl<Extra: Shape<HasOne = No>, Big, Small> NoStretch<Big, Small> for Extra {}

/// `Out` is `Big` once a broadcast is accepted. A refused one leaves it unknown, so no later check fails too.
pub trait UnlessStretched<Big, Out> {}
impl<Big> UnlessStretched<Big, Big> for No {}
impl<Big, Out> UnlessStretched<Big, Out> for Yes {}

#[diagnostic::on_unimplemented(
    message = "expected axes `{Want}`, found `{Self}`",
    label = "the value has axes `{Self}`",
    note = "only the order may differ: reduce an extra axis, `expand` a missing one, or `rename` one",
    note = "error index: unexpected-axes"
)]
pub trait Reorder<Want, I> {}
#[diagnostic::do_not_recommend]
impl<S: Without<Want, I, Rest: IsScalar>, Want, I> Reorder<Want, I> for S {}

#[diagnostic::on_unimplemented(
    message = "expected a scalar, found a tensor with axes `{Self}`",
    label = "this needs a tensor with no axes",
    note = "reduce each axis by name first, as in `.mean(B)`",
    note = "error index: not-a-scalar"
)]
pub trait IsScalar {}
#[diagnostic::do_not_recommend]
impl IsScalar for () {}

/// The rule of operators outside the macro, which cannot look axes up.
#[diagnostic::on_unimplemented(
    message = "outside `tensor!`, operands must have equal shapes, not `{Self}` and `{R}`",
    label = "`{Self}` meets `{R}` here",
    note = "put the expression in `tensor!`, which lines axes up by name",
    note = "error index: outside-the-macro"
)]
pub trait EqualOrScalar<R> {
    type Out: Shape;
}
#[diagnostic::do_not_recommend]
impl<S: Shape> EqualOrScalar<S> for S {
    type Out = S;
}

macro_rules! scalars {
    ($rank:ident:) => {};
    ($rank:ident: $($a:ident)*) => {
        #[diagnostic::do_not_recommend]
        impl<$($a: Dim),*> EqualOrScalar<()> for ($($a,)*) {
            type Out = Self;
        }
        #[diagnostic::do_not_recommend]
        impl<$($a: Dim),*> EqualOrScalar<($($a,)*)> for () {
            type Out = ($($a,)*);
        }
    };
}
crate::shape::each_rank!(scalars);

/// This shape has the axes of `Want`, in any order. It is checked after `Earlier`.
#[diagnostic::on_unimplemented(
    message = "expected axes `{Want}`, found `{Self}`",
    label = "the value has axes `{Self}`",
    note = "only the order may differ: reduce an extra axis, `expand` a missing one, or `rename` one",
    note = "error index: unexpected-axes"
)]
pub trait SameAxes<Want, Earlier, At> {
    sealed!();
}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<S, Want, Earlier: Settled<Found = Found>, Found, At> SameAxes<Want, Earlier, At> for S
where
    After<Found, S>: Reorder<Want, At>,
{
    sealed!(impl);
}
