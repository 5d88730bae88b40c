//! Matrices that are packed for products.

pub(crate) mod guise;
mod named;
pub(crate) mod op;
pub(crate) mod rules;

use crate::named::{Sizes, check};
use crate::shape::axis::{Axes, AxisInfo};
use crate::shape::rules::{Extends, NamesAxesToMix};
use crate::tensor::device::Located;
use crate::tensor::element::SameElement;
use crate::tensor::rules::HasAxis;
use crate::{Axis, AxisName, Device, Error, Float, Integer, Placement, Result, Shape, Tensor};
use guise::Guise;
use op::Matrix;
use rules::{BlocksAlong, MultipliesBlocks, NamesRows};
use shapewise_kernels::Packing;
use std::fmt;
use std::sync::OnceLock;

/// A matrix of weights that is stored for products over the axis `In`: in half precision, or quantised in blocks.
///
/// It meets `f32` tensors in [`Tensor::dot`] and [`take`](Self::take), and is never expanded whole. It is no tensor:
/// it has no views, no arithmetic and no gradient, though gradients flow through a product to the other operand. A
/// clone shares its memory.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { T, In = 64, Out = 3 }
/// let weight = randn((Out, In), &mut seeded(0));
/// let packed: Packed<Out, In> = Packed::new(&weight, In, Packing::Q8_0)?;
/// assert_eq!(packed.bytes(), 16 * 68); // The rows are filled up to a multiple of 16.
///
/// let x = ones((T::of(5), In));
/// let y: Tensor![T, Out] = tensor!(x.dot(packed, In));
/// assert_close!(y, tensor!(x.dot(weight, In)), atol = 0.2);
/// # Ok::<(), shapewise::Error>(())
/// ```
///
/// [`Archive::get_packed`](crate::Archive::get_packed) reads one from a file, and
/// [`Module::pack`](crate::nn::Module::pack) packs the layers of a model.
///
/// # Rounding
///
/// Before a product with a quantised format, each run of 32 activations along `In` is rounded to multiples of a 127th
/// of its greatest magnitude, so that the sums are of integers. If a run holds NaN or an infinity, its whole row of the
/// result is NaN. Derivatives take the rounding to have a slope of 1.
///
/// The formats of floats round nothing, except that under [`autocast`](crate::autocast) to `bf16`, weights of that
/// type round their activations to it. Many rows then take half the time, on a processor with AVX-512's BF16.
pub struct Packed<Out, In> {
    matrix: Matrix,
    guise: OnceLock<Guise<Out, In>>,
}

impl<Out, In> Clone for Packed<Out, In> {
    fn clone(&self) -> Self {
        Self { matrix: self.matrix.clone(), guise: self.guise.clone() }
    }
}

impl<Out: Axis, In: Axis> Packed<Out, In> {
    /// `matrix` must be packed, and have the axes' fixed sizes.
    pub(crate) fn of(matrix: Matrix) -> Self {
        const { AxisInfo::assert_distinct(<(Out, In)>::AXES) };
        Self { matrix, guise: OnceLock::new() }
    }

    pub(crate) fn matrix(&self) -> &Matrix {
        &self.matrix
    }

    /// The caller must keep what [`of`](Self::of) asks for.
    pub(crate) fn matrix_mut(&mut self) -> &mut Matrix {
        self.guise.take();
        &mut self.matrix
    }

    /// Packs a matrix, on its device, with the blocks along the axis `blocked`.
    ///
    /// # Errors
    ///
    /// If that axis is no whole number of the format's blocks, or memory runs out. A quantised format also refuses NaN,
    /// an infinity, and weights so large that their scale is no `f16`.
    #[doc(alias = "quantize")]
    #[track_caller]
    pub fn new<S: Shape, A, At>(
        weights: &Tensor<S, impl Float, impl Placement>,
        blocked: A,
        packing: Packing,
    ) -> Result<Self>
    where
        Self: BlocksAlong<A, S, Out, In, At>,
        A: AxisName,
    {
        let weights = weights.named("Packed::new");
        weights.require_whole();
        let rows_first = weights.raw.detach().move_axis(weights.position(Axes::of(blocked)), 1);
        let sizes = Sizes { axes: <(Out, In)>::AXES, dims: rows_first.dims() };
        Matrix::pack(rows_first.array(), packing).map(Self::of).map_err(|cause| refusal(sizes, &cause))
    }

    /// How the weights are stored.
    #[must_use]
    pub fn packing(&self) -> Packing {
        self.matrix.packing().expect("the matrix is packed")
    }

    /// The size of an axis.
    #[must_use]
    #[track_caller]
    #[allow(clippy::len_without_is_empty, reason = "this is the length of one axis")]
    pub fn len<A, Name, At>(&self, axis: A) -> usize
    where
        Tensor<(Out, In)>: HasAxis<A, Name, At>,
        A: AxisName,
    {
        self.matrix.sizes[self.sizes().positions("len", Axes::of(axis))[0]]
    }

    /// The memory that it takes.
    #[must_use]
    pub fn bytes(&self) -> usize {
        self.matrix.raw.count() * self.matrix.raw.dtype().size()
    }

    /// Where it is.
    #[must_use]
    pub fn device(&self) -> Device {
        Device::at(self.matrix.raw.place())
    }

    /// The same weights on a device.
    ///
    /// # Panics
    ///
    /// If that has too little memory.
    #[must_use]
    #[track_caller]
    pub fn to(&self, device: &impl Placement) -> Self {
        if device.place() == self.matrix.raw.place() {
            return self.clone();
        }
        let panels = check("to", self.sizes(), self.matrix.raw.array().to(device.place()));
        Self::of(Matrix::of_panels(panels, self.matrix.sizes))
    }

    /// The weights that the blocks stand for, as a tensor that takes four bytes for each.
    #[doc(alias = "dequantize")]
    #[track_caller]
    pub fn unpack(&self) -> Tensor<(Out, In)> {
        Tensor::created("unpack", check("unpack", self.sizes(), self.matrix.unpacked()))
    }

    /// The rows that `ids` names, as from an embedding table. `In` comes after the axes of `ids`.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T, Vocab = 3, D = 2 }
    /// let table = Packed::new(&arange((Vocab, D)), D, Packing::BF16)?;
    /// let embedded: Tensor![T, D] = tensor!(table.take(Vocab, [T; i64] = [2, 0]));
    /// assert_eq!(embedded.to_vec(), [4.0, 5.0, 0.0, 1.0]);
    /// # Ok::<(), shapewise::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If an index is negative or past the end. A GPU reports this at the [next read](crate::Placement::synchronize).
    #[track_caller]
    pub fn take<A, S, D: Placement, Y: Shape>(
        &self,
        axis: A,
        ids: &Tensor<S, impl Integer, D>,
    ) -> Tensor<Y, f32, D>
    where
        A: NamesRows<Out, In> + AxisName,
        S: Shape + Extends<(In,), Y>,
    {
        let ids = ids.named("take");
        self.sizes().positions(ids.op, Axes::of(axis));
        ids.gives(ids.take_rows(&self.matrix, <(Out, In)>::AXES))
    }

    /// [`Tensor::dot`], with the weights on the left. The result has `Out`, and then the other axes of `x`.
    #[track_caller]
    pub fn dot<S: Shape, D: Placement, Over, Y: Shape, At>(
        &self,
        x: &Tensor<S, impl SameElement<f32>, D>,
        over: impl NamesAxesToMix<Over>,
    ) -> Tensor<Y, f32, D>
    where
        Self: MultipliesBlocks<S, Over, Out, In, Y, At>,
    {
        let x = x.named("dot");
        x.gives(x.dot_packed(&self.matrix, <(Out, In)>::AXES, Axes::of(over), Y::AXES))
    }

    fn sizes(&self) -> Sizes<'_> {
        Sizes { axes: <(Out, In)>::AXES, dims: &self.matrix.sizes }
    }
}

/// Why a matrix was not packed.
pub(crate) fn refusal(matrix: impl fmt::Display, cause: &shapewise_kernels::Error) -> Error {
    Error::of_kernel(format_args!("cannot pack {matrix}"), cause)
}

/// Prints as `Packed([Out=3, In=64] Q8_0 on cpu)`.
impl<Out: Axis, In: Axis> fmt::Debug for Packed<Out, In> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Packed({} {} on {})", self.sizes(), self.packing(), self.device())
    }
}
