//! The rules of `stack` and `join`. What is a type for one later operand of `join` is a tuple of types for several.

use crate::autograd::Raw;
use crate::shape::axis::{AxisInfo, Dim};
use crate::shape::rules::{Becomes, Extends, HasShape, Joins, Reorder, Replace, TakesAxes, sealed};
use crate::shape::{After, Uncons};
use crate::tensor::as_tensor::AsTensor;
use crate::tensor::device::SameDevice;
use crate::tensor::element::SameElement;
use crate::{AxisNames, Shape, Tensor};
use std::borrow::Borrow;

/// A `Tensor<S, E, D>`, or a reference to one.
#[diagnostic::on_unimplemented(
    message = "expected a list of tensors, but its items are `{Self}`",
    label = "each item must be a tensor, or a reference to one",
    note = "numbers become a tensor with `Tensor::from_slice(T::of(list.len()), &list)`",
    note = "error index: not-a-tensor"
)]
pub trait BorrowsTensor<S, E, D>: Borrow<Tensor<S, E, D>> {
    sealed!();
}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<T, S, E, D> BorrowsTensor<S, E, D> for T
where
    T: Borrow<Tensor<S, E, D>>,
{
    sealed!(impl);
}

/// `Out` has the axis `New` ahead of this shape's.
#[diagnostic::on_unimplemented(
    message = "`{New}` and `{Self}` together are more than 8 axes",
    label = "a tensor has at most 8 axes",
    note = "`merge` two of them into a declared product",
    note = "error index: too-many-axes"
)]
pub trait StacksAlong<New, Out> {
    sealed!();
}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<S, New, Out> StacksAlong<New, Out> for S
where
    After<New, After<S, (New,)>>: Extends<S, Out>,
{
    sealed!(impl);
}

/// The tensor has the first of the axes `L`, which `Whole` [`Joins`].
pub trait JoinsAxes<L, Whole, At>: TakesAxes<L> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, L, Parts, Own, Whole: Dim, Ours, I, Holds>
    JoinsAxes<L, Whole, (Parts, Holds, (Ours, I))> for T
where
    L: AxisNames<NamedShape = Parts>,
    Parts: Uncons<Head = Own>,
    After<Parts, After<Whole, S>>: Replace<Own, (Whole,), Ours, I>,
    After<I, Whole>: Joins<Parts, Whole::DeclaredSize, Whole::Parts, Holds>,
{
    sealed!(impl);
}

/// `O` is a tensor for each later part, alone or in a tuple, with this tensor's other axes, elements and device.
/// `Out` is this tensor's shape, with `Whole` in place of its part.
pub trait JoinsWith<O, Whole, Out, Earlier, At> {
    sealed!();
    #[doc(hidden)]
    #[track_caller]
    fn __join(&self, others: &O, parts: &[AxisInfo]) -> Raw;
}
#[cfg(not(doc))]
impl<
    T: AsTensor<Shape = S, Element = E, Device = D>,
    S,
    E,
    D,
    O,
    R,
    F,
    G,
    Kind,
    Whole,
    Out,
    Parts,
    Holds,
    Ours,
    I,
    J,
> JoinsWith<O, Whole, Out, (Parts, Holds, (Ours, I)), (R, F, G, Kind, J)> for T
where
    S: Shape,
    O: LaterParts<R, F, G, Kind>,
    After<Holds, R>: FitTogether<S, Parts, Whole, Ours, J>,
    After<J, Ours>: Becomes<Out>,
    F: SameElement<E>,
    G: SameDevice<D>,
{
    sealed!(impl);

    fn __join(&self, others: &O, parts: &[AxisInfo]) -> Raw {
        others.follow(self.as_tensor(), parts)
    }
}

/// A tensor, or a tuple of tensors. `Kind` keeps the impls apart.
#[diagnostic::on_unimplemented(
    message = "`join` takes a tensor or a tuple of tensors, not `{Self}`",
    label = "expected the tensors after the first",
    note = "write `tensor!(a.join(b, [Joint, Grip], Both))` or `tensor!(a.join((b, c), [Joint, Grip, Goal], All))`",
    note = "error index: joined-tensors"
)]
pub trait LaterParts<Shapes, Elements, Devices, Kind> {
    #[track_caller]
    fn follow<S: Shape, E, D>(&self, first: &Tensor<S, E, D>, parts: &[AxisInfo]) -> Raw;
}

/// With `Whole` in place of its part, each of these shapes has the axes `Joined`, as `First` has.
#[diagnostic::on_unimplemented(
    message = "cannot join `{Self}` to `{First}` along `{Parts}`",
    label = "each part needs one tensor, with the same other axes as the first",
    note = "list them in the order of the parts, as in `tensor!(a.join((b, c), [Joint, Grip, Goal], All))`; `expand` an axis that one lacks",
    note = "error index: joined-tensors"
)]
pub trait FitTogether<First, Parts, Whole, Joined, I> {}

#[diagnostic::do_not_recommend]
impl<T, R: Shape, F, G> LaterParts<R, F, G, [(); 1]> for T
where
    T: AsTensor<Shape = R, Element = F, Device = G>,
{
    fn follow<S: Shape, E, D>(&self, first: &Tensor<S, E, D>, parts: &[AxisInfo]) -> Raw {
        let first = first.named("join");
        first.concat([(first, parts[0]), (self.as_tensor().named("join"), parts[1])])
    }
}

#[diagnostic::do_not_recommend]
impl<R, First, A, C, Whole, Joined, With, I, J> FitTogether<First, (A, C), Whole, Joined, (With, I, J)> for R
where
    R: Replace<C, (Whole,), With, I>,
    After<I, With>: Reorder<Joined, J>,
{
}

/// Each operand has its place in the tuple, and names for its type, part, shape, elements, device and positions.
macro_rules! several_parts {
    ([$([$at:tt $T:ident $Part:ident $R:ident $F:ident $G:ident $I:ident])*]) => {
        #[diagnostic::do_not_recommend]
        impl<$($T, $R: Shape, $F, $G),*> LaterParts<($($R),*), ($($F),*), ($($G),*), ()> for ($($T),*)
        where
            $($T: AsTensor<Shape = $R, Element = $F, Device = $G>),*
        {
            fn follow<S: Shape, E, D>(&self, first: &Tensor<S, E, D>, parts: &[AxisInfo]) -> Raw {
                let first = first.named("join");
                first.concat([(first, parts[0]), $((self.$at.as_tensor().named("join"), parts[$at + 1])),*])
            }
        }

        #[diagnostic::do_not_recommend]
        impl<First, A, Whole, Joined, $($Part, $R, $I),*> FitTogether<First, (A, $($Part),*), Whole, Joined, ($($I),*)> for ($($R),*)
        where
            // `After` keeps the errors of two operands on one span, where rustc shows them as one.
            $(After<Whole, $R>: FitTogether<First, (A, $Part), Whole, Joined, $I>),*
        {
        }

        #[doc(hidden)]
        #[diagnostic::do_not_recommend]
        impl<E, $($F),*> SameElement<E> for ($($F),*) where $(After<E, $F>: SameElement<E>),* {}
        #[doc(hidden)]
        #[diagnostic::do_not_recommend]
        impl<D, $($G),*> SameDevice<D> for ($($G),*) where $(After<D, $G>: SameDevice<D>),* {}
    };
    ([$($done:tt)*] $next:tt $($rest:tt)*) => {
        several_parts!([$($done)*]);
        several_parts!([$($done)* $next] $($rest)*);
    };
}
several_parts!(
    [[0 T0 P0 R0 F0 G0 I0] [1 T1 P1 R1 F1 G1 I1]]
    [2 T2 P2 R2 F2 G2 I2] [3 T3 P3 R3 F3 G3 I3] [4 T4 P4 R4 F4 G4 I4] [5 T5 P5 R5 F5 G5 I5] [6 T6 P6 R6 F6 G6 I6]
);
