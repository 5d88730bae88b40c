//! The weight of a `Linear` or an `Embedding`, which may be packed.

use super::Module;
use super::field::Field;
use super::walk::{self, Form, Shared, Slot, Unique};
use super::weight::{Weight, affine, shifted};
use crate::autograd::Raw;
use crate::named::{Sizes, check};
use crate::ops::packed::op::Matrix;
use crate::ops::packed::refusal;
use crate::shape::axis::AxisInfo;
use crate::{Axis, Element, Error, ErrorKind, Packed, Result, Shape, Tensor};
use shapewise_kernels::{self as kernels, DType, Packing};
use std::fmt;
use std::marker::PhantomData;

/// A layer of the element type `E` computes in `f32` where its weight is packed.
pub(super) struct LayerMatrix<S, E> {
    pub matrix: Matrix,
    /// As those of a [`Weight`].
    axes: &'static [AxisInfo],
    types: PhantomData<fn() -> (S, E)>,
}

impl<S: Shape, E> From<Matrix> for LayerMatrix<S, E> {
    fn from(matrix: Matrix) -> Self {
        Self { matrix, axes: S::AXES, types: PhantomData }
    }
}

impl<S, E> From<Weight<S, E>> for LayerMatrix<S, E> {
    fn from(weight: Weight<S, E>) -> Self {
        Self { matrix: Matrix::plain(weight.raw), axes: weight.axes, types: PhantomData }
    }
}

impl<S: Shape, E: Element> LayerMatrix<S, E> {
    /// The matrix, which is not packed.
    pub fn weight(&self) -> Weight<S, E> {
        Weight::with_axes(self.matrix.raw.clone(), self.axes)
    }

    /// The parameter as a tensor, with its axes named by position, or the values of packed weights.
    #[track_caller]
    pub fn tensor<R: Shape>(&self) -> Tensor<R, E> {
        if self.matrix.packed().is_none() {
            return self.weight().tensor();
        }
        let values = self.matrix.unpacked().and_then(|values| values.cast(E::DTYPE));
        Tensor::from_raw(check("weight", Sizes { axes: S::AXES, dims: &self.matrix.sizes }, values))
    }

    pub fn packed<Out: Axis, In: Axis>(&self) -> Option<Packed<Out, In>> {
        self.matrix.packed().map(|_| Packed::of(self.matrix.clone()))
    }

    /// Packed weights stay as they are.
    #[track_caller]
    pub fn cast<F: Element>(&self) -> LayerMatrix<S, F> {
        match self.matrix.packed() {
            Some(_) => Matrix::of_panels(self.matrix.raw.array().clone(), self.matrix.sizes).into(),
            None => self.weight().cast().into(),
        }
    }
}

impl Matrix {
    /// Maps the axis `at` from the columns to the rows, and adds `bias`.
    #[inline]
    pub(super) fn affine(&self, x: &Raw, at: usize, bias: Option<&Raw>) -> kernels::Result<Raw> {
        if self.packed().is_none() {
            return affine(x, at, &self.raw, bias);
        }
        let y = if x.dtype() == DType::F32 {
            x.times_packed(at, self)?
        } else {
            x.cast(DType::F32)?.times_packed(at, self)?.cast(x.dtype())?
        };
        if at + 1 == x.rank() {
            return shifted(y, at, bias);
        }
        shifted(y.move_axis(x.rank() - 1, at), at, bias)?.contiguous()
    }
}

impl<S, E> Clone for LayerMatrix<S, E> {
    fn clone(&self) -> Self {
        Self { matrix: self.matrix.clone(), ..*self }
    }
}

impl<S: Shape, E> fmt::Debug for LayerMatrix<S, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stored =
            self.matrix.packing().map_or(self.matrix.raw.dtype().to_string(), |it| format!("packed {it}"));
        write!(f, "{} {stored}", Sizes { axes: self.axes, dims: &self.matrix.sizes })
    }
}

#[diagnostic::do_not_recommend]
impl<S: Shape, E> Field for LayerMatrix<S, E> {
    fn __visit(&self, walk: &mut Shared) {
        walk.matrix(Form::Either(self.matrix.sizes), self.matrix.raw.clone(), self.axes);
    }

    fn __visit_mut<'a>(&'a mut self, walk: &mut Unique<'a>) {
        walk.matrix(Form::Either(self.matrix.sizes), &mut self.matrix.raw, self.axes);
    }
}

#[diagnostic::do_not_recommend]
impl<Out: Axis, In: Axis> Field for Packed<Out, In> {
    fn __visit(&self, walk: &mut Shared) {
        walk.matrix(Form::Packed(self.matrix().sizes), self.matrix().raw.clone(), <(Out, In)>::AXES);
    }

    fn __visit_mut<'a>(&'a mut self, walk: &mut Unique<'a>) {
        walk.matrix(Form::Packed(self.matrix().sizes), &mut self.matrix_mut().raw, <(Out, In)>::AXES);
    }
}

#[diagnostic::do_not_recommend]
impl<Out: Axis, In: Axis> Module for Packed<Out, In> {}

/// Packs each matrix in the format that `choose` gives for its name and sizes. After an error, nothing has changed.
pub(super) fn pack_slots(
    mut slots: Vec<Slot<&mut Raw>>,
    choose: &mut dyn FnMut(&str, [usize; 2]) -> Option<Packing>,
) -> Result<()> {
    let (leaders, mut values) = (walk::leaders(&slots), vec![None; slots.len()]);
    let mut is_decided = vec![false; slots.len()];
    for (slot, &leader) in slots.iter().zip(&leaders) {
        let Some(matrix) = slot.matrix().filter(|_| !std::mem::replace(&mut is_decided[leader], true)) else {
            continue;
        };
        let Some(packing) = choose(&slot.name, matrix.sizes).filter(|&it| Some(it) != matrix.packing())
        else {
            continue;
        };
        if slot.is_sharded() {
            let message = format!("cannot pack {}: it is sharded, and packed weights are not", slot.label());
            return Err(Error::new(ErrorKind::Value, message));
        }
        let tied =
            slots.iter().zip(&leaders).find(|(other, its)| **its == leader && other.form == Form::Tensor);
        if let Some((other, _)) = tied {
            let message = format!(
                "cannot pack {}: it is tied to {}, which must stay a tensor",
                slot.label(),
                other.label()
            );
            return Err(Error::new(ErrorKind::Value, message));
        }
        let packed = matrix.unpacked().and_then(|values| Matrix::pack(values.array(), packing));
        values[leader] = Some(packed.map_err(|cause| refusal(slot.label(), &cause))?.raw);
    }
    walk::commit(&mut slots, leaders.iter().map(|&leader| values[leader].clone()).collect());
    Ok(())
}
