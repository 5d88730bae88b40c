//! Hands a result to the Rust around it: `match chain.finished() { (value, e) => value.deliver(e, (&&&&&&e).__check()) }`.
//!
//! rustc would report a result of the wrong type as a bare mismatch, on the whole macro. But it also passes the type
//! that it expects of a call on to the arguments. So the first argument learns that type, and the second is a probe that
//! compares it with the result's. Where nothing is expected, the probe makes the two equal.

use super::habits::Tensors;
use super::lazy::{Lazy, Plain, plain};
use super::leaf::{AsTensor, Place, Temporary, temporary};
use super::refused;
use super::unbounded::LacksTheBoundAxis;
use crate::shape::rules::Reorder;
use crate::{Element, Shape, Tensor};
use std::marker::PhantomData;

pub struct Expected<Found, Want>(PhantomData<fn(Found) -> Want>);

impl<Found, Want> Clone for Expected<Found, Want> {
    fn clone(&self) -> Self {
        *self
    }
}
impl<Found, Want> Copy for Expected<Found, Want> {}

/// A tensor.
pub struct Computed<T>(T);

impl<T> Computed<T> {
    fn new<Want>(tensor: T) -> (Self, Expected<T, Want>) {
        (Self(tensor), Expected(PhantomData))
    }

    #[inline(always)]
    pub fn deliver<Want>(self, _: Expected<T, Want>, convert: impl FnOnce(T) -> Want) -> Want {
        convert(self.0)
    }
}

/// Any other value, which Rust may still coerce.
pub struct Other<T>(T);

impl<T> Other<T> {
    pub(super) fn new(value: T) -> (Self, Expected<(), ()>) {
        (Self(value), Expected(PhantomData))
    }

    #[inline(always)]
    pub fn deliver(self, _: Expected<(), ()>, _: fn(())) -> T {
        self.0
    }
}

type Finished<T, Want> = (Computed<T>, Expected<T, Want>);

impl<S, E, D> Lazy<S, E, D> {
    #[track_caller]
    pub fn finished<Want>(self) -> Finished<Tensor<S, E, D>, Want>
    where
        S: Shape,
    {
        Computed::new(self.finish())
    }
}

impl<N: ?Sized, H> Plain<N, H> {
    pub fn finished(self) -> (Other<H>, Expected<(), ()>) {
        Other::new(self.0)
    }
}

impl<S, E, D> Temporary<Tensor<S, E, D>> {
    pub fn finished<Want>(mut self) -> Finished<Tensor<S, E, D>, Want> {
        Computed::new(self.value())
    }
}

/// Whether a chain of calls starts from a tensor, so that the type of its result is known and may be probed.
pub struct Starts<const FROM_A_TENSOR: bool>;

impl Starts<true> {
    pub fn holds<T>(self, result: T) -> Temporary<T> {
        temporary(result)
    }
}
impl Starts<false> {
    pub fn holds<T>(self, result: T) -> Plain<T, T> {
        plain(result)
    }
}

pub trait FromTensor: Sized {
    fn __kind(self) -> Starts<true> {
        Starts
    }
}
impl<T: AsTensor> FromTensor for Place<'_, T> {}

pub trait FromOther {
    fn __kind(&self) -> Starts<false> {
        Starts
    }
}
impl<T: ?Sized> FromOther for Place<'_, T> {}

pub trait AsExpected<T> {
    #[inline(always)]
    fn __check(&self) -> fn(T) -> T {
        |value| value
    }
}
impl<T> AsExpected<T> for &&&&&Expected<T, T> {}

/// The missing bound has been reported.
pub trait IfUnbounded<Found, Want> {
    fn __check(&self) -> fn(Found) -> Want {
        |_| refused()
    }
}
impl<S, E, D, Want> IfUnbounded<Tensor<LacksTheBoundAxis<S>, E, D>, Want>
    for &&Expected<Tensor<LacksTheBoundAxis<S>, E, D>, Want>
{
}

// These are written out because rustc quotes a failed bound, and would quote the whole of a macro around it. A parameter
// that stays unknown keeps it from suggesting the bound as a where-clause.

#[diagnostic::on_unimplemented(
    message = "expected `{F}` elements, found `{E}`",
    label = "the axes are right",
    note = "convert the elements with `.cast::<{F}>()`",
    note = "error index: element-mismatch"
)]
pub trait ExpectedElements<E, F, Unknown> {}

pub trait IfOtherElements<E, F, Found, Want> {
    fn __check<Unknown>(&self) -> fn(Found) -> Want
    where
        Tensors: ExpectedElements<E, F, Unknown>,
    {
        |_| refused()
    }
}
impl<S, E, D, F, G> IfOtherElements<E, F, Tensor<S, E, D>, Tensor<S, F, G>>
    for &&&Expected<Tensor<S, E, D>, Tensor<S, F, G>>
{
}

#[diagnostic::on_unimplemented(
    message = "expected a tensor on `{G}`, found one on `{D}`",
    label = "the axes and the elements are right",
    note = "move it with `.to(&device)`, where `device` is a `{G}`",
    note = "error index: device-mismatch"
)]
pub trait ExpectedDevice<D, G, Unknown> {}

pub trait IfOtherDevice<D, G, Found, Want> {
    fn __check<Unknown>(&self) -> fn(Found) -> Want
    where
        Tensors: ExpectedDevice<D, G, Unknown>,
    {
        |_| refused()
    }
}
impl<S, E, D, G> IfOtherDevice<D, G, Tensor<S, E, D>, Tensor<S, E, G>>
    for &&&&Expected<Tensor<S, E, D>, Tensor<S, E, G>>
{
}

#[diagnostic::on_unimplemented(
    message = "expected a reference, found a new tensor: borrow it with `&`",
    label = "only operands, and the arguments of a tensor's own methods, are borrowed for you",
    note = "write `layer.forward(&(gate * x))` or `f(&tensor!(x.relu()))`",
    note = "error index: missing-borrow"
)]
pub trait ExpectedBorrow<Found, Unknown> {}

pub trait IfBorrowed<Found, Want> {
    fn __check<Unknown>(&self) -> fn(Found) -> Want
    where
        Tensors: ExpectedBorrow<Found, Unknown>,
    {
        |_| refused()
    }
}
impl<'a, Found, T: ?Sized> IfBorrowed<Found, &'a T> for &&&&Expected<Found, &'a T> {}
impl<'a, Found, T: ?Sized> IfBorrowed<Found, &'a mut T> for &&&&Expected<Found, &'a mut T> {}

#[diagnostic::on_unimplemented(
    message = "expected a plain `{Want}`, found a tensor with axes `{S}`: read a scalar with `item`",
    label = "a tensor never turns into a number by itself",
    note = "reduce every axis, and read the result, as in `x.mean_all().item()`",
    note = "error index: not-a-scalar"
)]
pub trait ExpectedNumber<S, Want, Unknown> {}

pub trait IfNumber<S, Found, Want> {
    fn __check<Unknown>(&self) -> fn(Found) -> Want
    where
        Tensors: ExpectedNumber<S, Want, Unknown>,
    {
        |_| refused()
    }
}
impl<S, E, D, Want: Element> IfNumber<S, Tensor<S, E, D>, Want> for &&&Expected<Tensor<S, E, D>, Want> {}

#[diagnostic::on_unimplemented(
    message = "expected the axes in the order `{R}`, found `{S}`",
    label = "these are the right axes, in another order",
    note = "state the order in front of the value, as in `tensor!([T, B] = x.relu())`, which copies nothing",
    note = "error index: axis-order"
)]
pub trait ExpectedOrder<S, R, Unknown> {}

pub trait IfReordered<S, R, Found, Want, I> {
    fn __check<Unknown>(&self) -> fn(Found) -> Want
    where
        Tensors: ExpectedOrder<S, R, Unknown>,
    {
        |_| refused()
    }
}
impl<S: Reorder<R, I>, E, D, R, F, G, I> IfReordered<S, R, Tensor<S, E, D>, Tensor<R, F, G>, I>
    for &&Expected<Tensor<S, E, D>, Tensor<R, F, G>>
{
}

#[diagnostic::on_unimplemented(
    message = "expected axes `{R}`, found `{S}`",
    label = "this has the axes `{S}`",
    note = "reduce an extra axis, `expand` a missing one, or `rename` one",
    note = "error index: unexpected-axes"
)]
pub trait ExpectedAxes<S, R, Unknown> {}

pub trait IfOtherAxes<S, R, Found, Want> {
    fn __check<Unknown>(&self) -> fn(Found) -> Want
    where
        Tensors: ExpectedAxes<S, R, Unknown>,
    {
        |_| refused()
    }
}
impl<S, E, D, R, F, G> IfOtherAxes<S, R, Tensor<S, E, D>, Tensor<R, F, G>>
    for &Expected<Tensor<S, E, D>, Tensor<R, F, G>>
{
}

#[diagnostic::on_unimplemented(
    message = "expected `{Want}`, found a tensor with axes `{S}`",
    label = "this is a tensor",
    note = "wrap it in `Ok` or `Some`, read it with `item` or `to_vec`, or give the function a return type",
    note = "error index: not-a-tensor"
)]
pub trait ExpectedOther<S, Want, Unknown> {}

pub trait IfOtherType<S, Found, Want> {
    fn __check<Unknown>(&self) -> fn(Found) -> Want
    where
        Tensors: ExpectedOther<S, Want, Unknown>,
    {
        |_| refused()
    }
}
impl<S, E, D, Want> IfOtherType<S, Tensor<S, E, D>, Want> for Expected<Tensor<S, E, D>, Want> {}
