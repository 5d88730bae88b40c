//! Making a tensor from its sizes and elements. Every constructor ends here.

mod convert;
pub(crate) mod functions;
mod like;
pub(crate) mod on_device;
mod op;

use crate::autograd::Raw;
use crate::named::{Window, check};
use crate::shape::axis::Axes;
use crate::shape::rules::GivesShape;
use crate::{Element, Error, ErrorKind, Result, Shape, Tensor};
use shapewise_kernels::{self as kernels, Array, Layout, Place, Scalar};
use std::fmt::Display;

impl<S: Shape, E: Element, D> Tensor<S, E, D> {
    /// A new tensor of a [`Measured`] shape, whose elements `make` supplies for the sizes.
    #[track_caller]
    pub(crate) fn create(
        op: &'static str,
        shape: Axes,
        make: impl FnOnce(&[usize]) -> kernels::Result<Raw>,
    ) -> Self {
        Self::create_part(op, shape, "", |part| Ok(part.cut(make(&part.whole)?.into_array())?.into()))
    }

    /// As `create`, where a process can make its own part of a sharded axis. All must give the same `note`.
    #[track_caller]
    pub(crate) fn create_part(
        op: &'static str,
        shape: Axes,
        note: impl Display,
        make: impl FnOnce(&Window) -> kernels::Result<Raw>,
    ) -> Self {
        Self::created(op, check(op, shape, make(&Window::of_new(op, shape, note))))
    }

    #[track_caller]
    pub(crate) fn filled(op: &'static str, shape: Axes, value: Scalar, place: Place) -> Self {
        Self::create_part(op, shape, "", |part| {
            Array::full(&part.dims, value, E::DTYPE, place).map(Raw::from)
        })
    }

    #[track_caller]
    pub(crate) fn counting(op: &'static str, shape: Axes, place: Place) -> Self {
        Self::create(op, shape, |dims| Raw::counting(dims, E::DTYPE, place))
    }
}

impl<S: Shape, E: Element> Tensor<S, E> {
    /// A CPU tensor of one value, of any element type.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B }
    /// let flags: Tensor![B; bool] = Tensor::full(B::of(2), true);
    /// assert_eq!(flags.to_vec(), [true, true]);
    /// ```
    #[track_caller]
    pub fn full<L: GivesShape<S>>(shape: L, value: E) -> Self {
        Self::filled("full", Axes::spanning(shape), value.to_scalar(), Place::Cpu)
    }

    /// Takes over a vector of elements in row-major order, without copying it.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, D = 2 }
    /// let x: Tensor![B, D; i32] = Tensor::from_vec((B::of(2), D), vec![1, 2, 3, 4])?;
    /// assert_eq!(x.sum(B).to_vec(), [4, 6]);
    /// # Ok::<(), shapewise::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the vector's length is not the product of the sizes.
    #[track_caller]
    pub fn from_vec<L: GivesShape<S>>(shape: L, elements: Vec<E>) -> Result<Self> {
        Self::from_elements("from_vec", Axes::spanning(shape), elements.len(), |dims| {
            Array::from_vec(dims, elements)
        })
    }

    /// Copies a slice of elements in row-major order, into a pooled buffer: in a loop it allocates nothing.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Joint = 3 }
    /// let angles: Tensor![Joint] = Tensor::from_slice(Joint, &[0.5, 1.0, 1.5])?;
    /// assert_eq!(angles.sum(Joint).item(), 3.0);
    /// # Ok::<(), shapewise::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the slice's length is not the product of the sizes.
    #[track_caller]
    pub fn from_slice<L: GivesShape<S>>(shape: L, elements: &[E]) -> Result<Self> {
        Self::from_elements("from_slice", Axes::spanning(shape), elements.len(), |dims| {
            Array::from_slice(dims, elements)
        })
    }

    #[track_caller]
    pub(crate) fn from_elements(
        op: &'static str,
        shape: Axes,
        found: usize,
        make: impl FnOnce(&[usize]) -> kernels::Result<Array>,
    ) -> Result<Self> {
        let memory = |cause| Error::new(ErrorKind::Memory, format!("{cause}, for a tensor of shape {shape}"));
        let expected = Layout::contiguous(&shape.whole_dims()).map_err(memory)?.count();
        if found != expected {
            let message =
                format!("a tensor of shape {shape} has {expected} elements, but {found} were given");
            return Err(Error::new(ErrorKind::Shape, message));
        }
        let whole = make(&shape.whole_dims()).map_err(memory)?;
        Ok(Self::created(op, Window::of_new(op, shape, "").cut(whole).map_err(memory)?.into()))
    }
}
