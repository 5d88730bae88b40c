//! Probes for mistakes that compile. Each answers [`Suspect`] or [`Clear`], on which the expansion calls `warns`.
//!
//! Stable Rust lets a macro warn only through a deprecated item. So the expansion gives `Suspect` that method in a trait
//! of its own, deprecated with the text of the warning.

use crate::Tensor;
use crate::shape::Uncons;
use crate::shape::axis::{Dim, ProductOf, SumOf};
use crate::shape::rules::Reorder;
use std::marker::PhantomData;

pub struct Suspect;
pub struct Clear;

impl Clear {
    pub fn warns(self) {}
}

pub struct Question<T: ?Sized>(PhantomData<T>);

/// Asks whether a value is a tensor itself, and not a reference to one, a view or anything else.
pub fn is_tensor<T: ?Sized>(_: &T) -> Question<T> {
    Question(PhantomData)
}

/// Asks nothing, where syntax alone shows the mistake.
pub fn is_so() -> Question<Tensor<()>> {
    Question(PhantomData)
}

pub struct Shaped<S>(PhantomData<S>);

/// Asks whether a shape is more than a scalar's.
pub fn has_axes<S>(_: PhantomData<S>) -> Question<Shaped<S>> {
    Question(PhantomData)
}

pub struct Renamed<Old, New>(PhantomData<(Old, New)>);

/// Asks whether two axes are declared with the same parts, in another order.
pub fn is_reordered<Old, New>() -> Question<Renamed<Old, New>> {
    Question(PhantomData)
}

pub trait IfSameParts {
    fn __answer(&self) -> Clear {
        Clear
    }
}
impl<Old: Dim, New: Dim<Parts = Old::Parts>> IfSameParts for &&Question<Renamed<Old, New>> {}

pub trait Permutes<Other, I> {}
impl<Old: Reorder<New, I>, New, I> Permutes<ProductOf<New>, I> for ProductOf<Old> {}
impl<Old: Reorder<New, I>, New, I> Permutes<SumOf<New>, I> for SumOf<Old> {}

pub trait IfSuspect<I> {
    fn __answer(&self) -> Suspect {
        Suspect
    }
}
impl<S: Uncons> IfSuspect<()> for &Question<Shaped<S>> {}
impl<S, E, D> IfSuspect<()> for &Question<Tensor<S, E, D>> {}
impl<Old: Dim<Parts: Permutes<New::Parts, I>>, New: Dim, I> IfSuspect<I> for &Question<Renamed<Old, New>> {}

pub trait IfClear {
    fn __answer(&self) -> Clear {
        Clear
    }
}
impl<T: ?Sized> IfClear for Question<T> {}
