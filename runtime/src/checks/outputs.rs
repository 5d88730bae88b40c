//! What a function under test returns, read into the host's memory.

use crate::autograd::Raw;
use crate::named::{Sizes, check, coordinates};
use crate::shape::After;
use crate::shape::axis::{AxisInfo, write_shape};
use crate::shape::rules::Has;
use crate::{DType, Shape, Tensor};
use shapewise_kernels::{Dims, Result};
use std::fmt;

#[diagnostic::on_unimplemented(
    message = "the function must return a tensor or a tuple of tensors, not `{Self}`",
    note = "if it returns a `Result`, `unwrap` that inside the closure",
    note = "error index: checked-function"
)]
pub trait Outputs {
    fn read(&self) -> Vec<Output>;
}

#[diagnostic::on_unimplemented(
    message = "the function's result has no axis `{A}`",
    label = "the function returns `{Self}`",
    note = "return a tensor that still has `{A}`, or a tuple of them, such as the logits and not their mean loss",
    note = "error index: checked-function"
)]
pub trait OutputsAlong<A, Checked, I>: Outputs {}

#[diagnostic::do_not_recommend]
impl<S: Shape, E, D> Outputs for Tensor<S, E, D> {
    fn read(&self) -> Vec<Output> {
        let (raw, axes) = (self.raw(), S::AXES);
        let values = check("read", Sizes { axes, dims: raw.dims() }, elements(raw));
        vec![Output { axes, dims: raw.shape(), dtype: raw.dtype(), values }]
    }
}

#[diagnostic::do_not_recommend]
impl<S: Shape, E, D, A, Checked, I> OutputsAlong<A, Checked, I> for Tensor<S, E, D> where
    After<Checked, S>: Has<A, I>
{
}

macro_rules! tuples {
    ($(($($Y:ident $I:ident $at:tt),*))*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($Y: Outputs),*> Outputs for ($($Y,)*) {
            fn read(&self) -> Vec<Output> {
                [$(self.$at.read()),*].into_iter().flatten().collect()
            }
        }

        #[diagnostic::do_not_recommend]
        impl<A, Checked, $($Y: OutputsAlong<A, Checked, $I>, $I),*> OutputsAlong<A, Checked, ($($I,)*)> for ($($Y,)*) {}
    )*};
}
tuples! {
    (Y0 I0 0, Y1 I1 1) (Y0 I0 0, Y1 I1 1, Y2 I2 2) (Y0 I0 0, Y1 I1 1, Y2 I2 2, Y3 I3 3)
    (Y0 I0 0, Y1 I1 1, Y2 I2 2, Y3 I3 3, Y4 I4 4) (Y0 I0 0, Y1 I1 1, Y2 I2 2, Y3 I3 3, Y4 I4 4, Y5 I5 5)
}

/// One tensor of a result.
pub struct Output {
    pub(super) axes: &'static [AxisInfo],
    pub(super) dims: Dims,
    pub(super) dtype: DType,
    /// In row-major order.
    pub(super) values: Vec<f64>,
}

impl Output {
    pub(super) fn sizes(&self) -> Sizes<'_> {
        Sizes { axes: self.axes, dims: &self.dims }
    }

    pub(super) fn len(&self, axis: AxisInfo) -> Option<usize> {
        Some(self.dims[self.sizes().find(axis)?])
    }

    /// The median size of the elements that are finite and not zero. A few huge ones, as under a mask, do not sway it.
    pub(super) fn typical(&self) -> f64 {
        let mut sizes = Vec::from_iter(self.values.iter().filter(|x| x.is_normal()).map(|x| x.abs()));
        let middle = sizes.len() / 2;
        if sizes.is_empty() { 0.0 } else { *sizes.select_nth_unstable_by(middle, f64::total_cmp).1 }
    }

    /// An element with as many digits as its type has.
    pub(super) fn show(&self, value: f64) -> String {
        match self.dtype {
            DType::Bool => (value != 0.0).to_string(),
            DType::F16 | DType::BF16 | DType::F32 => format!("{:?}", value as f32),
            DType::F64 => format!("{value:?}"),
            _ => value.to_string(),
        }
    }

    /// `the result at [B=0, D=1]`, for one of `count` tensors.
    pub(super) fn name(&self, which: usize, count: usize, element: usize) -> String {
        let result = if count == 1 { "the result".into() } else { format!("the result's `.{which}`") };
        if self.axes.is_empty() { result } else { format!("{result} at {}", position(self.sizes(), element)) }
    }
}

/// How the elements of an output stand to the positions of the input. They meet in the cells of the axes that both have.
pub(super) struct Watch {
    cell_of_position: Vec<usize>,
    cell_of_element: Vec<usize>,
    pub typical: f64,
}

impl Watch {
    pub fn new(output: &Output, positions: Sizes<'_>) -> Self {
        let (axes, dims): (Vec<_>, Vec<_>) =
            positions.iter().filter(|&(axis, len)| output.len(axis) == Some(len)).unzip();
        Self {
            cell_of_position: project(positions, &axes, &dims),
            cell_of_element: project(output.sizes(), &axes, &dims),
            typical: output.typical(),
        }
    }

    /// The elements that belong to some position which has not changed.
    pub fn elements(&self, changed: &[bool]) -> impl Iterator<Item = usize> {
        let mut is_watched = vec![false; changed.len()];
        for (&cell, &is_changed) in self.cell_of_position.iter().zip(changed) {
            is_watched[cell] |= !is_changed;
        }
        (0..self.cell_of_element.len()).filter(move |&element| is_watched[self.cell_of_element[element]])
    }
}

pub(super) fn elements(raw: &Raw) -> Result<Vec<f64>> {
    raw.detach().cast(DType::F64)?.array().to_vec()
}

/// A row-major position in the form `[B=0, D=1]`.
pub(super) fn position(sizes: Sizes<'_>, flat: usize) -> String {
    let indices = coordinates(sizes.dims, flat);
    fmt::from_fn(|f| write_shape(f, sizes.axes.iter().copied().zip(indices.iter().copied().map(Some))))
        .to_string()
}

/// For each element of a tensor, its row-major position along some of its axes, which have the sizes `dims`.
pub(super) fn project(sizes: Sizes<'_>, axes: &[AxisInfo], dims: &[usize]) -> Vec<usize> {
    let mut positions = vec![0];
    for (axis, len) in sizes.iter() {
        let stride = axes.iter().position(|&own| own == axis).map_or(0, |at| dims[at + 1..].iter().product());
        positions = positions.iter().flat_map(|start| (0..len).map(move |at| start + at * stride)).collect();
    }
    positions
}
