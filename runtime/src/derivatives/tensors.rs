//! One tensor or a tuple of them, as what a function is differentiated by, and as what it gives.

use crate::autograd::Raw;
use crate::named::{Named, check_places, fail};
use crate::shape::axis::AxisInfo;
use crate::{Float, Shape, Tensor};
use shapewise_kernels::AxisSet;

/// A borrowed tensor, or a tuple of up to eight.
#[diagnostic::on_unimplemented(
    message = "expected a borrowed floating-point tensor or a tuple of them, found `{Self}`",
    note = "write `&x`, or `(&x, &y)`; integers have no derivative, so pass the floats that were cast from them",
    note = "error index: derivative-inputs"
)]
pub trait Inputs {
    /// The same tensors, owned.
    type Gradients: Tensors;
    fn list(&self, list: &mut Vec<Erased>);
}

/// A tensor, or a tuple of up to eight.
#[diagnostic::on_unimplemented(
    message = "expected a floating-point tensor or a tuple of them, found `{Self}`",
    note = "only floats have derivatives; a function can take anything else by capturing it",
    note = "error index: derivative-inputs"
)]
pub trait Tensors: Sized {
    type Borrowed<'a>: Inputs<Gradients = Self>
    where
        Self: 'a;
    fn borrowed(&self) -> Self::Borrowed<'_>;
    fn rebuilt(values: &mut Values) -> Self;
}

/// A tensor without its types.
pub struct Erased {
    pub(super) raw: Raw,
    pub(super) axes: &'static [AxisInfo],
}

pub struct Values(std::vec::IntoIter<Raw>);

impl Erased {
    pub(super) fn all(tensors: &impl Inputs) -> Vec<Erased> {
        let mut list = Vec::new();
        tensors.list(&mut list);
        list
    }

    pub(super) fn named(&self, op: &'static str) -> Named<'_> {
        Named { op, raw: &self.raw, axes: self.axes }
    }
}

pub(super) fn raws(list: &[Erased]) -> Vec<Raw> {
    list.iter().map(|tensor| tensor.raw.clone()).collect()
}

pub(crate) fn untyped<T: Tensors>(tensors: &T) -> Vec<Raw> {
    Erased::all(&tensors.borrowed()).into_iter().map(|tensor| tensor.raw).collect()
}

/// The values must have the sizes, element types and devices of `T`.
pub(crate) fn typed<T: Tensors>(values: Vec<Raw>) -> T {
    T::rebuilt(&mut Values(values.into_iter()))
}

/// [`typed`], for results that the audit should show.
#[track_caller]
pub(super) fn shown<T: Tensors>(op: &'static str, values: Vec<Raw>, like: &[Erased]) -> T {
    let mut shown = Vec::new();
    for (value, like) in values.into_iter().zip(like) {
        shown.push(like.named(op).record(value, like.axes));
    }
    typed(shown)
}

/// Checks that each direction has the run-time sizes and the device of the value that it belongs to.
#[track_caller]
pub(super) fn check_directions(op: &'static str, values: &[Erased], directions: &[Erased]) {
    for (value, direction) in values.iter().zip(directions) {
        check_places(op, value.raw.place(), direction.raw.place());
        if let Some(clash) = value.named(op).sizes().clash(direction.named(op).sizes(), AxisSet::EMPTY) {
            fail(op, clash);
        }
    }
}

#[diagnostic::do_not_recommend]
impl<S: Shape, E: Float, D> Inputs for &Tensor<S, E, D> {
    type Gradients = Tensor<S, E, D>;

    fn list(&self, list: &mut Vec<Erased>) {
        list.push(Erased { raw: self.raw().clone(), axes: S::AXES });
    }
}

#[diagnostic::do_not_recommend]
impl<S: Shape, E: Float, D> Tensors for Tensor<S, E, D> {
    type Borrowed<'a>
        = &'a Self
    where
        Self: 'a;

    fn borrowed(&self) -> &Self {
        self
    }

    fn rebuilt(values: &mut Values) -> Self {
        Self::from_raw(values.0.next().expect("there is a value for each tensor"))
    }
}

macro_rules! tuples {
    ($(($($T:ident $at:tt),*))*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($T: Inputs),*> Inputs for ($($T,)*) {
            type Gradients = ($($T::Gradients,)*);

            fn list(&self, list: &mut Vec<Erased>) {
                $(self.$at.list(list);)*
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$($T: Tensors),*> Tensors for ($($T,)*) {
            type Borrowed<'a> = ($($T::Borrowed<'a>,)*) where Self: 'a;

            fn borrowed(&self) -> Self::Borrowed<'_> {
                ($(self.$at.borrowed(),)*)
            }

            fn rebuilt(values: &mut Values) -> Self {
                ($($T::rebuilt(values),)*)
            }
        }
    )*};
}
tuples! {
    (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6) (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}

/// A function that takes `T` borrowed, and gives `Y`.
pub(super) fn call<T: Tensors, Y>(f: impl FnOnce(T::Borrowed<'_>) -> Y, inputs: &[Raw]) -> Y {
    f(typed::<T>(inputs.to_vec()).borrowed())
}
