//! Probes that tell a user's tensors from their other values.

use super::delivery::{Expected, Other};
use super::habits::Tensors;
use super::lazy::{Lazy, Pending, Plain, plain};
use super::names::Names;
use super::refused;
use super::write::PlainTarget;
use crate::named::Chain;
use crate::ops::packed::guise::Blocks;
use crate::shape::rules::{Becomes, Decoy, Never};
pub use crate::tensor::as_tensor::AsTensor;
use crate::{Arithmetic, AxisNames, Element, Float, Number, One, Shape, Tensor};
use std::borrow::Borrow;
use std::ops::Deref;

type LazyOf<T> = Lazy<<T as AsTensor>::Shape, <T as AsTensor>::Element, <T as AsTensor>::Device>;
type TensorOf<T> = Tensor<<T as AsTensor>::Shape, <T as AsTensor>::Element, <T as AsTensor>::Device>;

/// A variable, field or element, which is only ever borrowed.
pub struct Place<'a, T: ?Sized>(pub &'a T);

pub trait TensorPlace<'a, T: AsTensor> {
    fn operand(self) -> LazyOf<T>;
    fn borrowed(self) -> LazyOf<T>;
    fn consumable(self) -> LazyOf<T>;
    fn argument(self) -> &'a TensorOf<T>;
}
impl<'a, T: AsTensor> TensorPlace<'a, T> for Place<'a, T> {
    fn operand(self) -> LazyOf<T> {
        Lazy::new(self.0.as_tensor().chain())
    }
    fn borrowed(self) -> LazyOf<T> {
        self.operand()
    }
    fn consumable(self) -> LazyOf<T> {
        self.operand()
    }
    fn argument(self) -> &'a TensorOf<T> {
        self.0.as_tensor()
    }
}

/// By reference, it comes after the probe for tensors and before the one for plain values.
pub trait PackedPlace<'a, T> {
    fn argument(&self) -> &'a T;
}
impl<'a, T: Lent> PackedPlace<'a, T> for Place<'a, T> {
    fn argument(&self) -> &'a T {
        self.0
    }
}

/// An iterator in a variable, on which `sum()` is no mistake. It has to be moved, which it can be out of a box.
pub trait IteratorPlace<T> {
    fn consumable(self) -> Plain<T, Box<T>>;
}
impl<T: Iterator + Clone> IteratorPlace<T> for Place<'_, T> {
    fn consumable(self) -> Plain<T, Box<T>> {
        Plain::new(Box::new(self.0.clone()))
    }
}

pub trait UnitPlace: Sized {
    /// The `1` of `squeeze(1)`.
    fn unit(self, _: usize) -> One {
        One
    }
}
impl<T: AsTensor> UnitPlace for Place<'_, T> {}

pub trait CountPlace: Sized {
    /// The `N` of `n.min(N)`, which is a constant and not an axis.
    fn name<const N: usize, Out>(self) -> Out
    where
        usize: Becomes<Out> + Into<Out>,
    {
        N.into()
    }
}
impl CountPlace for Place<'_, usize> {}

/// How an element-wise method on a variable runs.
pub enum Route {
    Fused(Pending),
    Written,
}

/// A tensor behind plain references only: a smart pointer may have a method of the same name.
pub trait Bare {
    fn start(&self) -> Chain;
}
impl<S: Shape, E, D> Bare for Tensor<S, E, D> {
    fn start(&self) -> Chain {
        self.chain()
    }
}
impl<T: Bare> Bare for &T {
    fn start(&self) -> Chain {
        (**self).start()
    }
}
impl<T: Bare> Bare for &mut T {
    fn start(&self) -> Chain {
        (**self).start()
    }
}

pub trait FusedPlace {
    fn route(self) -> Route;
}
impl<T: Bare> FusedPlace for Place<'_, T> {
    fn route(self) -> Route {
        Route::Fused(Pending(self.0.start()))
    }
}

/// `Out` is `T`, and stays unknown if that cannot be cloned, so that no second error follows.
#[diagnostic::on_unimplemented(
    message = "expected a tensor or a number, found `{T}`",
    label = "this is no tensor, and cannot be cloned",
    note = "take a tensor out of a `Result` with `?`, and out of an `Option` with `unwrap`; to move any other value, put it in braces",
    note = "error index: not-a-tensor"
)]
pub trait Copies<T: ?Sized, Out> {
    fn copy(value: &T) -> Out;
}
#[diagnostic::do_not_recommend]
impl<T: Clone> Copies<T, T> for Tensors {
    fn copy(value: &T) -> T {
        value.clone()
    }
}
#[diagnostic::do_not_recommend]
impl<T: Never + Clone> Copies<T, (Decoy, T)> for Tensors {
    fn copy(_: &T) -> (Decoy, T) {
        unreachable!("nothing implements `Never`")
    }
}

pub trait PlainPlace<'a, T: ?Sized> {
    fn get(&self) -> &'a T;

    fn operand<Out>(&mut self) -> Plain<Out, Out>
    where
        Tensors: Copies<T, Out>,
        T: 'a,
    {
        plain(Tensors::copy(self.get()))
    }
    fn borrowed(&self) -> Plain<T, &'a T> {
        Plain::new(self.get())
    }
    fn consumable(&self) -> Plain<T, &'a T> {
        self.borrowed()
    }
    fn argument<Out>(&mut self) -> Out
    where
        Tensors: Copies<T, Out>,
        T: 'a,
    {
        Tensors::copy(self.get())
    }
    fn unit<N>(&self, one: N) -> N {
        one
    }
    fn name<A, Out>(&self) -> Out
    where
        Tensors: Names<A, Out>,
    {
        Tensors::value()
    }
    fn route(&self) -> Route {
        Route::Written
    }
}
impl<'a, T: ?Sized> PlainPlace<'a, T> for Place<'a, T> {
    fn get(&self) -> &'a T {
        self.0
    }
}

/// A temporary. The candidate for plain values has to come last, which is by `&mut`; the option lets it move.
pub struct Temporary<T>(Option<T>);

#[inline]
pub fn temporary<T>(value: T) -> Temporary<T> {
    Temporary(Some(value))
}

impl<T> Temporary<T> {
    pub(super) fn value(&mut self) -> T {
        self.0.take().expect("an expansion uses a temporary once")
    }
}

pub trait TensorTemporary<T: AsTensor> {
    fn operand(self) -> LazyOf<T>;
}
impl<T: AsTensor> TensorTemporary<T> for Temporary<T> {
    fn operand(mut self) -> LazyOf<T> {
        Lazy::new(self.value().as_tensor().chain())
    }
}

/// A tensor or packed weights, behind any number of references and smart pointers.
pub trait Lent {
    type Itself;
    fn itself(&self) -> &Self::Itself;
}
impl<S: Shape, E, D> Lent for Tensor<S, E, D> {
    type Itself = Self;
    fn itself(&self) -> &Self {
        self
    }
}
impl<Out, In, E, D> Lent for Tensor<Blocks<Out, In>, E, D> {
    type Itself = Self;
    fn itself(&self) -> &Self {
        self
    }
}
impl<P: Deref<Target: Lent> + ?Sized> Lent for P {
    type Itself = <P::Target as Lent>::Itself;
    fn itself(&self) -> &Self::Itself {
        (**self).itself()
    }
}

pub trait TensorArgument<T: Lent> {
    fn argument(&self) -> &T::Itself;
}
impl<T: Lent> TensorArgument<T> for Temporary<T> {
    fn argument(&self) -> &T::Itself {
        self.0.as_ref().expect("a tensor argument is never taken").itself()
    }
}

/// Variables in brackets, which are a list of axes if their types say so.
pub trait AxesTemporary<T> {
    fn list(self) -> T;
}
impl<T: AxisNames> AxesTemporary<T> for Temporary<T> {
    fn list(mut self) -> T {
        self.value()
    }
}

/// The receiver and the argument of `2.0.pow(x)`. The number becomes a tensor beside `x`.
pub trait NumberFirst<E, D> {
    fn receiver(self) -> Lazy<(), E, D>;
}
impl<N: Number<E>, H: Borrow<N>, S, E: Element, D> NumberFirst<E, D>
    for Temporary<(Plain<N, H>, &Lazy<S, E, D>)>
{
    fn receiver(mut self) -> Lazy<(), E, D> {
        let (number, tensor) = self.value();
        tensor.beside_number(*number.0.borrow())
    }
}

pub trait OtherFirst<R> {
    fn receiver(&mut self) -> R;
}
impl<R, A> OtherFirst<R> for Temporary<(R, A)> {
    fn receiver(&mut self) -> R {
        self.value().0
    }
}

/// A probe for the result of an operation on elements that it does not take. That has been reported; leaving the
/// result unknown keeps the next operation from reporting the same missing `cast`.
macro_rules! screen {
    ($method:ident: $With:ident, $Without:ident, $Class:ident) => {
        // A literal's type may still be open. It has to pass, so the probe asks what fits, and not what is refused.
        pub trait $With<T> {
            fn $method(self) -> T;
        }
        pub trait $Without<Out> {
            fn $method(&self) -> Out {
                refused()
            }
        }
        screen!(@ Tensor, $method: $With, $Without, $Class);
        screen!(@ Lazy, $method: $With, $Without, $Class);
    };
    (@ $Kind:ident, $method:ident: $With:ident, $Without:ident, $Class:ident) => {
        impl<S, E: $Class, D> $With<$Kind<S, E, D>> for Temporary<$Kind<S, E, D>> {
            fn $method(mut self) -> $Kind<S, E, D> {
                self.value()
            }
        }
        impl<S, E, D, Unknown> $Without<Unknown> for Temporary<$Kind<S, E, D>> {}
    };
}
screen!(floats: WithFloats, WithoutFloats, Float);
screen!(numbers: WithNumbers, WithoutNumbers, Arithmetic);

pub trait PlainTemporary<T> {
    fn argument(&mut self) -> T;

    fn floats(&mut self) -> T {
        self.argument()
    }
    fn settings(&mut self) -> T {
        self.argument()
    }
    fn numbers(&mut self) -> T {
        self.argument()
    }
    fn list<Item, const N: usize>(&mut self) -> [Item; N]
    where
        [Item; N]: From<T>,
    {
        self.argument().into()
    }
    fn operand(&mut self) -> Plain<T, T> {
        plain(self.argument())
    }
    fn finished(&mut self) -> (Other<T>, Expected<(), ()>) {
        Other::new(self.argument())
    }
    fn target(&mut self) -> PlainTarget<T> {
        PlainTarget(self.argument())
    }
}
impl<T> PlainTemporary<T> for Temporary<T> {
    fn argument(&mut self) -> T {
        self.value()
    }
}
