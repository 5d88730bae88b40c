//! `==` outside `tensor!`, which compares whole tensors.

use super::operators::Operand;
use crate::shape::After;
use crate::{Element, Placement, Shape, Tensor};
use shapewise_kernels::Binary;

/// A tensor with the axes `S`, in that order, and elements `E`.
#[diagnostic::on_unimplemented(
    message = "outside `tensor!`, `==` compares whole tensors, and `{Self}` is not one with axes `{S}` and `{E}` elements",
    label = "expected a tensor of the same type",
    note = "for a mask, write `tensor!(x == y)`; read a scalar with `.item()`; `assert_close!(x, y)` takes axes in any order",
    note = "error index: outside-the-macro"
)]
pub trait Comparable<S, E> {
    #[track_caller]
    fn equals<D>(&self, other: &Tensor<S, E, D>) -> bool;
}
#[diagnostic::do_not_recommend]
impl<S: Shape, E: Element, G> Comparable<S, E> for Tensor<S, E, G> {
    fn equals<D>(&self, other: &Tensor<S, E, D>) -> bool {
        let (left, right) = (self.named("=="), other.named("=="));
        let (a, b) = (left.raw.array(), right.raw.array());
        a.dims() == b.dims()
            && match (a.as_slice::<E>(), b.as_slice::<E>()) {
                (Some(a), Some(b)) => a == b,
                _ => left.check(a.to_vec::<E>()) == right.check(b.to_vec::<E>()),
            }
    }
}
#[diagnostic::do_not_recommend]
impl<S: Shape, E: Element, G> Comparable<S, E> for &Tensor<S, E, G> {
    fn equals<D>(&self, other: &Tensor<S, E, D>) -> bool {
        (**self).equals(other)
    }
}

/// Two tensors are equal if their sizes and elements are, whatever their layouts, devices and gradient states. As
/// for floats, NaN equals nothing. Inside [`tensor!`](crate::tensor), `==` compares each element and gives a mask.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { B, F = 2 }
/// let x = tensor!([B, F] = [[0.0, 1.0], [2.0, 3.0]]);
/// assert_eq!(x, arange((B::of(2), F)));
/// assert_ne!(x, x.slice(B, ..1));
/// ```
impl<S, E, D, R: Comparable<S, E>> PartialEq<R> for Tensor<S, E, D> {
    #[track_caller]
    fn eq(&self, other: &R) -> bool {
        other.equals(self)
    }
}

impl<S: Shape, E: Element + Eq, D> Eq for Tensor<S, E, D> {}

/// The standard library compares a reference only with another. The numbers are here to be refused in our words.
macro_rules! from_a_reference {
    ($($(#[$attribute:meta])* [$($generics:tt)*] $Other:ty),*) => {$(
        $(#[$attribute])*
        impl<S, E, D, $($generics)*> PartialEq<$Other> for &Tensor<S, E, D>
        where
            After<S, $Other>: Comparable<S, E>,
        {
            #[track_caller]
            fn eq(&self, other: &$Other) -> bool {
                <After<S, $Other>>::equals(other, self)
            }
        }
    )*};
}
from_a_reference!(#[doc(hidden)] [R, F, G] Tensor<R, F, G>, #[doc(hidden)] [] f64, #[doc(hidden)] [] i32);

/// On a `&mut Tensor`, Rust would find [`PartialEq`]'s methods before the tensor's own. It finds these sooner still.
pub trait MasksOfBorrowed<S, E, D> {
    /// [`Tensor::eq`].
    #[track_caller]
    fn eq<R: Operand<S, E, D, Shape = Out>, Out: Shape>(&mut self, other: R) -> Tensor<Out, bool, D>;
    /// [`Tensor::ne`].
    #[track_caller]
    fn ne<R: Operand<S, E, D, Shape = Out>, Out: Shape>(&mut self, other: R) -> Tensor<Out, bool, D>;
}
#[doc(hidden)]
impl<S: Shape, E: Element, D: Placement> MasksOfBorrowed<S, E, D> for Tensor<S, E, D> {
    fn eq<R: Operand<S, E, D, Shape = Out>, Out: Shape>(&mut self, other: R) -> Tensor<Out, bool, D> {
        self.binary(Binary::Eq, other)
    }
    fn ne<R: Operand<S, E, D, Shape = Out>, Out: Shape>(&mut self, other: R) -> Tensor<Out, bool, D> {
        self.binary(Binary::Ne, other)
    }
}
