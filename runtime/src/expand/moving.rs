//! The operand of a shift, which is borrowed if it is a tensor and moved if it is anything else.
//!
//! The expansion has an arm for each. For a tensor, `open` returns a type that has no value, so the borrow checker never
//! reaches the move that follows it.

use super::lazy::{Lazy, Plain, plain};
use super::leaf::{AsTensor, Place, TensorPlace};
use std::convert::Infallible;
use std::marker::PhantomData;

pub enum Moving<Operand, Taker> {
    Borrowed(Operand),
    Moved(Way<Taker>),
}

pub struct Way<Taker>(Taker);

impl<Taker> Way<Taker> {
    pub fn open(self) -> Taker {
        self.0
    }
}

/// The fields are public, or other crates could not see that it has no value.
pub struct Closed<Operand>(pub Infallible, pub PhantomData<Operand>);

impl<Operand> Closed<Operand> {
    pub fn take<T>(self, _: T) -> Operand {
        match self.0 {}
    }
}

pub struct Open;

impl Open {
    pub fn take<T>(self, value: T) -> Plain<T, T> {
        plain(value)
    }
}

pub trait MovingTensor<Operand> {
    fn moving(self) -> Moving<Operand, Closed<Operand>>;
}
impl<T: AsTensor<Shape = S, Element = E, Device = D>, S, E, D> MovingTensor<Lazy<S, E, D>> for Place<'_, T> {
    fn moving(self) -> Moving<Lazy<S, E, D>, Closed<Lazy<S, E, D>>> {
        Moving::Borrowed(TensorPlace::operand(self))
    }
}

pub trait MovingPlain<T> {
    fn moving(&self) -> Moving<Plain<T, T>, Open> {
        Moving::Moved(Way(Open))
    }
}
impl<T> MovingPlain<T> for Place<'_, T> {}
