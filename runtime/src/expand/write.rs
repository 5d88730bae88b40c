//! `x += e`, in the manner of [`operators`](super::operators).

use super::align::Unchecked;
use super::lazy::{Plain, Settles, plain};
use super::leaf::Temporary;
use super::operand::{MeetsElements, MeetsNumber, Side};
use super::operators::{Inert, Keep};
use crate::ops::write::Destination;
use crate::tensor::device::SameDevice;
use crate::tensor::element::{Computes, HasBits, Shifts};
use crate::{Shape, Tensor, ViewMut};
use shapewise_kernels::Binary;
use std::marker::PhantomData;

pub struct PlainTarget<T>(pub(super) T);

impl<T> PlainTarget<T> {
    pub fn shape(&self) -> PhantomData<Unchecked> {
        PhantomData
    }

    #[track_caller]
    pub fn pair<R: Settles>(self, right: R) -> (T, R::Value, Keep) {
        (self.0, right.settle(), Keep)
    }
}

/// A tensor or a region of one, and then the value that is written to it.
pub struct Target<'a, S, E, D, Value = ()>(Destination<'a>, Value, PhantomData<(S, E, D)>);

pub trait TensorTarget<'a, S, E, D> {
    fn target(self) -> Target<'a, S, E, D>;
}
impl<'a, S: Shape, E, D> TensorTarget<'a, S, E, D> for Temporary<&'a mut Tensor<S, E, D>> {
    fn target(mut self) -> Target<'a, S, E, D> {
        Target(self.value().destination(), (), PhantomData)
    }
}
impl<'a, S: Shape, E, D> TensorTarget<'a, S, E, D> for Temporary<&'a mut &mut Tensor<S, E, D>> {
    fn target(mut self) -> Target<'a, S, E, D> {
        Target(self.value().destination(), (), PhantomData)
    }
}
impl<'a, S: Shape, E, D> TensorTarget<'a, S, E, D> for Temporary<&'a mut ViewMut<'_, S, E, D>> {
    fn target(mut self) -> Target<'a, S, E, D> {
        Target(self.value().destination(), (), PhantomData)
    }
}

impl<'a, S, E, D> Target<'a, S, E, D> {
    pub fn shape(&self) -> PhantomData<S> {
        PhantomData
    }

    pub fn pair<R>(self, right: R) -> (&'static mut Inert, Inert, Target<'a, S, E, D, R>) {
        // A box of nothing allocates nothing.
        (Box::leak(Box::new(Inert)), Inert, Target(self.0, right, PhantomData))
    }
}

impl<S, E, D, Value: Side> Target<'_, S, E, D, Value> {
    #[track_caller]
    fn apply<K: MeetsNumber<Value::Number>>(self, op: Binary) -> Plain<(), ()> {
        let value = self.1.beside::<K, K>(&self.0.stand_in());
        self.0.write(Some(op), value);
        plain(())
    }

    #[track_caller]
    pub fn arithmetic<K>(self, op: Binary, (): (), _: PhantomData<S>) -> Plain<(), ()>
    where
        E: Computes<K>,
        K: MeetsElements<Value::Element<K>> + MeetsNumber<Value::Number>,
        Value::Device: SameDevice<D>,
    {
        self.apply::<K>(op)
    }

    #[track_caller]
    pub fn logic<K>(self, op: Binary, (): (), _: PhantomData<S>) -> Plain<(), ()>
    where
        E: HasBits<K>,
        K: MeetsElements<Value::Element<K>> + MeetsNumber<Value::Number>,
        Value::Device: SameDevice<D>,
    {
        self.apply::<K>(op)
    }

    #[track_caller]
    pub fn shift<K>(self, op: Binary, (): (), _: PhantomData<S>) -> Plain<(), ()>
    where
        E: Shifts<K>,
        K: MeetsElements<Value::Element<K>> + MeetsNumber<Value::Number>,
        Value::Device: SameDevice<D>,
    {
        self.apply::<K>(op)
    }
}
