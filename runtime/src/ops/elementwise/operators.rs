//! Operators outside `tensor!`. They take equal shapes and scalars, and run one at a time.

use crate::named::Chain;
use crate::ops::write::{Destination, ViewMut};
use crate::shape::After;
use crate::shape::rules::{EqualOrScalar, prerequisite, sealed};
use crate::tensor::device::SameDevice;
use crate::tensor::element::{Bits, Integral, Number, SameElement};
use crate::{Arithmetic, Element, Shape, Tensor};
use shapewise_kernels::{Binary, Unary};
use std::borrow::Borrow;
use std::ops;

/// What can meet a `Tensor<S, E, D>` in an element-wise operation outside [`tensor!`](crate::tensor): a tensor of
/// the same type, a scalar tensor, a reference to either, or a [`Number`]. Only the library implements it.
#[diagnostic::on_unimplemented(
    message = "outside `tensor!`, a tensor with axes `{S}` and `{E}` elements cannot meet `{Self}`",
    label = "expected equal axes and elements on `{D}`, or a scalar",
    note = "if one has every axis of the other, put the expression in `tensor!` (but not in braces or other macros); if not, an axis is wrong; convert an element type with `.cast::<{E}>()`",
    note = "error index: outside-the-macro"
)]
pub trait Operand<S, E, D> {
    /// The shape of the result.
    type Shape: Shape;

    #[doc(hidden)]
    fn __chain(self, like: &Chain) -> Chain;
}

macro_rules! tensor_operands {
    ($($Other:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<S: EqualOrScalar<R>, R: Shape, E, F: SameElement<E>, D, G: SameDevice<D>> Operand<S, E, D> for $Other {
            type Shape = S::Out;

            fn __chain(self, _: &Chain) -> Chain {
                self.chain()
            }
        }
    )*};
}
tensor_operands!(Tensor<R, F, G>, &Tensor<R, F, G>, &&Tensor<R, F, G>, &mut Tensor<R, F, G>);

#[diagnostic::do_not_recommend]
impl<S: Shape, E: Element, D, N: Number<E>> Operand<S, E, D> for N {
    type Shape = S;

    fn __chain(self, like: &Chain) -> Chain {
        like.number(self.widen(), E::DTYPE)
    }
}

/// The first of two [`Operand`]s. The second waits for it, so that `x.clamp(0, 1)` is one error.
#[diagnostic::on_unimplemented(
    message = "outside `tensor!`, a tensor with axes `{S}` and `{E}` elements cannot meet `{Self}`",
    label = "expected equal axes and elements on `{D}`, or a scalar",
    note = "if one has every axis of the other, put the expression in `tensor!` (but not in braces or other macros); if not, an axis is wrong; convert an element type with `.cast::<{E}>()`",
    note = "error index: outside-the-macro"
)]
pub trait FirstOperand<S, E, D, Checked>: Operand<S, E, D, Shape = S> {}
prerequisite!(FirstOperand<S, E, D> if Operand<S, E, D, Shape = S>);

/// An [`Operand`] that gives the shape `Out`. It is checked after `Earlier`.
#[diagnostic::on_unimplemented(
    message = "outside `tensor!`, a tensor with axes `{S}` and `{E}` elements cannot meet `{Self}`",
    label = "expected equal axes and elements on `{D}`, or a scalar",
    note = "if one has every axis of the other, put the expression in `tensor!` (but not in braces or other macros); if not, an axis is wrong; convert an element type with `.cast::<{E}>()`",
    note = "error index: outside-the-macro"
)]
pub trait NextOperand<S, E, D, Out, Earlier>: Operand<S, E, D, Shape = Out> {
    sealed!();
}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<R, S, E, D, Out, Earlier> NextOperand<S, E, D, Out, Earlier> for R
where
    After<Earlier, R>: Operand<S, E, D, Shape = Out>,
{
    sealed!(impl);
}

/// A [`FirstOperand`] that a mask chooses. It is checked after the mask's elements, `Earlier`.
#[diagnostic::on_unimplemented(
    message = "outside `tensor!`, a tensor with axes `{S}` and `{E}` elements cannot meet `{Self}`",
    label = "expected equal axes and elements on `{D}`, or a scalar",
    note = "if one has every axis of the other, put the expression in `tensor!` (but not in braces or other macros); if not, an axis is wrong; convert an element type with `.cast::<{E}>()`",
    note = "error index: outside-the-macro"
)]
pub trait FirstChoice<S, E, D, Earlier, Checked>: Operand<S, E, D, Shape = S> {
    sealed!();
}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<R, S, E, D, Earlier, Checked> FirstChoice<S, E, D, Earlier, Checked> for R
where
    After<Earlier, R>: FirstOperand<S, E, D, Checked>,
{
    sealed!(impl);
}

impl<S: Shape, E, D> Tensor<S, E, D> {
    #[track_caller]
    pub(super) fn binary<R: Operand<S, E, D>, Out>(&self, op: Binary, other: R) -> Tensor<R::Shape, Out, D> {
        let chain = self.chain();
        let other = other.__chain(&chain);
        Tensor::from_raw(chain.binary(op, other).run(R::Shape::AXES))
    }

    /// `number op self`. Hundreds of impls call this, and each would otherwise have its body checked in every build.
    #[track_caller]
    fn after_number(&self, op: Binary, number: impl Borrow<E>) -> Self
    where
        E: Element + Number<E>,
    {
        let chain = self.chain();
        let number = Operand::<S, E, D>::__chain(*number.borrow(), &chain);
        Self::from_raw(number.binary(op, chain).run(S::AXES))
    }

    #[track_caller]
    pub(super) fn unary<Out>(&self, op: Unary) -> Tensor<S, Out, D> {
        Tensor::from_raw(self.chain().unary(op).run(S::AXES))
    }
}

#[track_caller]
fn update<S, E, D>(destination: Destination<'_>, op: Binary, value: impl Operand<S, E, D>) {
    let value = value.__chain(&destination.stand_in());
    destination.write(Some(op), value);
}

macro_rules! binary_operators {
    ($generics:tt $E:ty: $($Op:ident $method:ident $Assign:ident $assign:ident $op:ident),*) => {$(
        binary_operators!(@value $generics $E, $Op $method $op, Tensor<S, $E, D>);
        binary_operators!(@value $generics $E, $Op $method $op, &Tensor<S, $E, D>);
        binary_operators!(@value $generics $E, $Op $method $op, &&Tensor<S, $E, D>);
        binary_operators!(@value $generics $E, $Op $method $op, &mut Tensor<S, $E, D>);
        binary_operators!(@assign $generics $E, $Assign $assign $op, Tensor<S, $E, D>);
        binary_operators!(@assign $generics $E, $Assign $assign $op, ViewMut<'_, S, $E, D>);
    )*};
    (@value [$($generics:tt)*] $E:ty, $Op:ident $method:ident $op:ident, $Left:ty) => {
        impl<S: Shape, D, R: Operand<S, $E, D>, $($generics)*> ops::$Op<R> for $Left {
            type Output = Tensor<R::Shape, $E, D>;

            #[track_caller]
            fn $method(self, other: R) -> Self::Output {
                self.binary(Binary::$op, other)
            }
        }
    };
    (@assign [$($generics:tt)*] $E:ty, $Assign:ident $assign:ident $op:ident, $Left:ty) => {
        impl<S: Shape, D, R: Operand<S, $E, D, Shape = S>, $($generics)*> ops::$Assign<R> for $Left {
            #[track_caller]
            fn $assign(&mut self, other: R) {
                update(self.destination(), Binary::$op, other);
            }
        }
    };
}
binary_operators!([E: Arithmetic] E:
    Add add AddAssign add_assign Add, Sub sub SubAssign sub_assign Sub, Mul mul MulAssign mul_assign Mul,
    Div div DivAssign div_assign Div, Rem rem RemAssign rem_assign Rem
);
binary_operators!([E: Bits] E:
    BitAnd bitand BitAndAssign bitand_assign And, BitOr bitor BitOrAssign bitor_assign Or,
    BitXor bitxor BitXorAssign bitxor_assign Xor
);
binary_operators!([E: Integral] E: Shl shl ShlAssign shl_assign Shl, Shr shr ShrAssign shr_assign Shr);

macro_rules! unary_operator {
    ([$($generics:tt)*] $E:ty, $Op:ident $method:ident, $Operand:ty) => {
        impl<S: Shape, D, $($generics)*> ops::$Op for $Operand {
            type Output = Tensor<S, $E, D>;

            #[track_caller]
            fn $method(self) -> Self::Output {
                self.unary(Unary::$Op)
            }
        }
    };
}
unary_operator!([E: Arithmetic] E, Neg neg, Tensor<S, E, D>);
unary_operator!([E: Arithmetic] E, Neg neg, &Tensor<S, E, D>);
unary_operator!([E: Arithmetic] E, Neg neg, &&Tensor<S, E, D>);
unary_operator!([E: Bits] E, Not not, Tensor<S, E, D>);
unary_operator!([E: Bits] E, Not not, &Tensor<S, E, D>);
unary_operator!([E: Bits] E, Not not, &&Tensor<S, E, D>);

/// `2.0 * x`. The number has the tensor's own element type, which is what lets Rust infer a literal's.
macro_rules! number_first {
    ($operators:tt: $($E:ty)*) => {$(
        number_first!(@ $operators $E: $E, Tensor<S, $E, D>; $E, &Tensor<S, $E, D>; $E, &&Tensor<S, $E, D>);
        number_first!(@ $operators $E: &$E, Tensor<S, $E, D>; &$E, &Tensor<S, $E, D>; &$E, &&Tensor<S, $E, D>);
    )*};
    (@ $operators:tt $E:ty: $($Left:ty, $Right:ty);*) => {$(
        number_first!(@each $E, $Left, $Right, $operators);
    )*};
    (@each $E:ty, $Left:ty, $Right:ty, [$($Op:ident $method:ident $op:ident),*]) => {$(
        // Or they would be listed in errors that have nothing to do with tensors.
        #[diagnostic::do_not_recommend]
        impl<S: Shape, D> ops::$Op<$Right> for $Left {
            type Output = Tensor<S, $E, D>;

            #[track_caller]
            fn $method(self, tensor: $Right) -> Self::Output {
                tensor.after_number(Binary::$op, self)
            }
        }
    )*};
}
number_first!([Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, Rem rem Rem]: f32 f64 i32 i64 half::f16 half::bf16);
number_first!([BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor]: bool i32 i64 u8);
number_first!([Shl shl Shl, Shr shr Shr]: i32 i64 u8);
