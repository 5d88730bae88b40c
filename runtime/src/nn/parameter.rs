//! A module's tensor, for code that treats them all alike.

use super::walk::Slot;
use crate::autograd::Raw;
use crate::named::{audit, check};
use crate::shape::axis::{AxisInfo, write_shape};
use crate::tensor::device::Located;
use crate::{DType, Device, Element, Error, ErrorKind, Gradients, Rest, Result, Shape, Tensor};
use shapewise_kernels::Error as KernelError;
use std::fmt;

/// One parameter or buffer of a [`Module`](trait@super::Module), as it was when it was listed.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { In = 2, Out = 3 }
/// let layer = nn::Linear::new(In, Out, &mut seeded(0));
/// let grads = layer.forward(&ones(In)).sum(Out).backward();
/// for parameter in layer.parameters() {
///     let gradient: Tensor![Rest] = parameter.flat_gradient(&grads)?;
///     assert_eq!(gradient.to_vec(), vec![1.0; parameter.element_count()]);
/// }
/// let weight: Tensor![Out, In] = layer.parameters()[0].get()?;
/// # Ok::<(), shapewise::Error>(())
/// ```
#[derive(Clone)]
pub struct Parameter(pub(crate) Slot<Raw>);

impl Parameter {
    /// The path to it, such as `blocks.0.norm.weight`.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The names of its axes. In a square layer, the input's is a `Twin<..>`, or `Input<..>` if the two sizes differ.
    #[must_use]
    pub fn axis_names(&self) -> Vec<String> {
        self.0.axis_names()
    }

    /// The size of each axis.
    ///
    /// For a [sharded](crate::Shard) axis, it is that of this process's part. The methods that give or take elements have all of it.
    #[must_use]
    pub fn sizes(&self) -> &[usize] {
        self.0.raw.dims()
    }

    /// The number of axes.
    #[must_use]
    pub fn rank(&self) -> usize {
        self.0.raw.rank()
    }

    /// The number of elements.
    #[must_use]
    #[track_caller]
    pub fn element_count(&self) -> usize {
        check("element_count", self, self.0.part()).whole.iter().product()
    }

    /// The element type.
    #[must_use]
    pub fn element_type(&self) -> DType {
        self.0.raw.dtype()
    }

    /// Where it is.
    #[must_use]
    pub fn device(&self) -> Device {
        Device::at(self.0.raw.place())
    }

    /// Whether [`freeze`](super::Module::freeze) holds for it.
    #[must_use]
    pub fn is_frozen(&self) -> bool {
        self.0.raw.is_frozen()
    }

    /// The tensor itself, with its axes named by position. [`Gradients::of`] knows it.
    ///
    /// # Errors
    ///
    /// If the rank, a fixed size or the element type is not the one asked for.
    pub fn get<S: Shape, E: Element>(&self) -> Result<Tensor<S, E>> {
        let whole = self.0.part().map_err(|cause| self.failed(&cause))?.whole;
        let fits = |(at, axis): (usize, &AxisInfo)| {
            let own = self.0.axes[at];
            axis.fixed.is_none_or(|fixed| fixed == whole[at])
                && (axis.group, axis.blocks) == (own.group, own.blocks)
        };
        if S::RANK != self.rank() || !S::AXES.iter().enumerate().all(fits) {
            let wanted = fmt::from_fn(|f| write_shape(f, S::AXES.iter().map(|&axis| (axis, axis.fixed))));
            return Err(Error::new(ErrorKind::Shape, format!("expected {wanted}, found {self}")));
        }
        self.require(E::DTYPE).map(|()| Tensor::from_raw(self.0.raw.clone()))
    }

    /// The elements in row-major order. Gradients flow through it, as a penalty on all weights needs.
    ///
    /// # Errors
    ///
    /// If the element type is another.
    pub fn flat<E: Element>(&self) -> Result<Tensor<(Rest,), E>> {
        self.flattened(&self.0.raw)
    }

    /// Its gradient, in the order of [`flat`](Self::flat).
    ///
    /// # Errors
    ///
    /// If the element type is another, or there is no gradient. The message says why.
    #[track_caller]
    pub fn flat_gradient<E: Element>(&self, gradients: &Gradients) -> Result<Tensor<(Rest,), E>> {
        let gradient = gradients.0.get(&self.0.raw);
        let gradient = gradient
            .map_err(|why| Error::new(ErrorKind::Gradient, format!("no gradient for {self}: {why}")))?;
        Ok(Tensor::from_raw(audit::constant_gradient(self.flattened::<E>(&gradient)?.raw)))
    }

    /// Replaces its gradient with one in the order of [`flat`](Self::flat), as [`Gradients::set`] does.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { In = 2, Out = 1 }
    /// let layer = nn::Linear::new(In, Out, &mut seeded(0));
    /// let mut grads = layer.forward(&full(In, -3.0)).sum(Out).backward();
    /// for parameter in layer.parameters() {
    ///     let signs = parameter.flat_gradient::<f32>(&grads)?.sign();
    ///     parameter.set_flat_gradient(&mut grads, &signs)?;
    /// }
    /// assert_eq!(grads.of(&layer.weight()).to_vec(), [-1.0, -1.0]);
    /// assert!(layer.parameters()[0].set_flat_gradient(&mut grads, &ones(Rest::of(3))).is_err());
    /// # Ok::<(), shapewise::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the element type, the number of elements or the device is another, or this is frozen or is a buffer.
    pub fn set_flat_gradient<E: Element>(
        &self,
        gradients: &mut Gradients,
        gradient: &Tensor<(Rest,), E>,
    ) -> Result<()> {
        self.require(E::DTYPE)?;
        let (found, own) = (gradient.raw.detach(), &self.0.raw);
        let part = self.0.part().map_err(|cause| self.failed(&cause))?;
        if found.count() != part.whole.iter().product::<usize>() || found.place() != own.place() {
            let kind = if found.place() == own.place() { ErrorKind::Shape } else { ErrorKind::Device };
            let why = format!(
                "the gradient has {} elements on {}, for {self} on {}",
                found.count(),
                found.place(),
                own.place()
            );
            return Err(Error::new(kind, why));
        }
        let shaped = found.reshape(&part.whole).and_then(|whole| whole.part_for(self.0.axes, &part));
        let shaped = shaped.map_err(|cause| self.failed(&cause))?;
        let refused =
            |why| Error::new(ErrorKind::Gradient, format!("there can be no gradient for {self}: {why}"));
        gradients.0.replace(own, shaped).map_err(refused)
    }

    fn flattened<E: Element>(&self, raw: &Raw) -> Result<Tensor<(Rest,), E>> {
        self.require(E::DTYPE)?;
        // An accumulated gradient may be wider than its parameter.
        let flat = if raw.dtype() == E::DTYPE { Ok(raw.clone()) } else { raw.cast(E::DTYPE) };
        let whole = match self.0.is_sharded() {
            true => flat.and_then(|raw| raw.whole(self.0.axes, &format!("`flat` of `{}`", self.name()))),
            false => flat,
        };
        whole
            .and_then(|raw| raw.reshape(&[raw.count()]))
            .map(Tensor::from_raw)
            .map_err(|cause| self.failed(&cause))
    }

    fn failed(&self, cause: &KernelError) -> Error {
        Error::new(ErrorKind::of_kernel(cause).unwrap_or(ErrorKind::Memory), format!("{cause}, for {self}"))
    }

    fn require(&self, dtype: DType) -> Result<()> {
        if dtype == self.element_type() {
            return Ok(());
        }
        Err(Error::new(ErrorKind::ElementType, format!("expected {dtype} elements, found {self}")))
    }
}

/// Prints as `first.weight [Hidden=16, Joint=6] f32`.
impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.name(), self.0.sizes(), self.element_type())
    }
}

impl fmt::Debug for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Parameter({self} on {}{})", self.device(), if self.is_frozen() { ", frozen" } else { "" })
    }
}
