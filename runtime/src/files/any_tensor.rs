//! A loaded tensor whose rank and element type are known only at run time.

use super::entry::Entry;
use super::fit::{self, WantedAxis};
use super::origin::Origin;
use crate::shape::axis::Axes;
use crate::{AxisName, AxisNames, Element, ErrorKind, Result, Shape, Tensor};
use shapewise_kernels::{self as kernels, Array, DType};
use std::fmt;

/// A tensor from a file, of any rank and element type. Look at it, then name its axes to compute with it.
///
/// ```
/// # use shapewise::prelude::*;
/// # let folder = std::env::temp_dir().join(format!("shapewise-doc-{}", std::process::id()));
/// # std::fs::create_dir_all(&folder)?;
/// # let path = folder.join("model.safetensors");
/// # ArchiveWriter::new().add("x", &index(Feature::of(3))).save(&path)?;
/// axes! { Sample, Feature }
/// let any = Archive::open(&path)?.get_any("x")?.cast::<f32>()?;
/// let x: Tensor![Sample, Feature] = match any.sizes().len() {
///     1 => any.flatten(Feature)?.expand(Sample::of(1)),
///     _ => any.into_named()?,
/// };
/// assert_eq!(x.len(Feature), 3);
/// # std::fs::remove_dir_all(folder)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct AnyTensor {
    array: Array,
    axis_names: Option<Vec<String>>,
    origin: Origin,
}

impl AnyTensor {
    pub(super) fn load(entry: &Entry) -> Result<Self> {
        Ok(Self {
            array: entry.load()?,
            axis_names: entry.axis_names().map(Vec::from),
            origin: entry.origin.clone(),
        })
    }

    /// The size of each axis, in the file's order.
    #[must_use]
    pub fn sizes(&self) -> &[usize] {
        self.array.dims()
    }

    /// The name of each axis, if the file records them.
    #[must_use]
    pub fn axis_names(&self) -> Option<&[String]> {
        self.axis_names.as_deref()
    }

    /// The element type.
    #[must_use]
    pub fn element_type(&self) -> DType {
        self.array.dtype()
    }

    /// Drops the axis names that the file records, so that new ones are given by position.
    pub fn forget_names(self) -> Self {
        Self { axis_names: None, ..self }
    }

    /// Converts the elements, as [`Tensor::cast`] does.
    ///
    /// # Errors
    ///
    /// If there is not enough memory.
    pub fn cast<E: Element>(self) -> Result<Self> {
        self.cast_to(E::DTYPE)
    }

    /// Names the axes, as [`Archive::get`](crate::Archive::get) does. Nothing is copied.
    ///
    /// # Errors
    ///
    /// If the rank, a recorded name, a fixed size or the element type is not the one asked for.
    pub fn into_named<S: Shape, E: Element>(self) -> Result<Tensor<S, E>> {
        self.into_tensor(&WantedAxis::declared(S::AXES))
    }

    /// Names the axes and checks the sizes in `shape`, as [`Archive::get_sized`](crate::Archive::get_sized) does.
    ///
    /// # Errors
    ///
    /// As [`into_named`](Self::into_named), and if a size that `shape` gives is not the tensor's.
    pub fn into_sized<L: AxisNames, E: Element>(self, shape: L) -> Result<Tensor<L::NamedShape, E>> {
        self.into_tensor(&WantedAxis::given(Axes::spanning(shape)))
    }

    /// All the elements along one axis, in row-major order, whatever the rank.
    ///
    /// # Errors
    ///
    /// If the element type is not `E`, or the axis has a size other than the number of elements.
    pub fn flatten<A: AxisName, E: Element>(self, axis: A) -> Result<Tensor<(A::NamedAxis,), E>> {
        self.into_flat()?.into_tensor(&WantedAxis::given(Axes::spanning(axis)))
    }

    fn into_flat(self) -> Result<Self> {
        let flat = |array: &Array| Some(array.view(array.layout().reshape(&[array.layout().count()])?));
        let array = match flat(&self.array) {
            Some(array) => array,
            None => flat(&self.array.copy().map_err(|cause| self.origin.kernel(cause))?)
                .expect("a copy is contiguous"),
        };
        Ok(Self { array, axis_names: None, ..self })
    }

    fn into_tensor<S: Shape, E: Element>(self, wanted: &[WantedAxis]) -> Result<Tensor<S, E>> {
        Ok(Tensor::from_whole("load", self.into_array(wanted, E::DTYPE)?.into()))
    }

    pub(crate) fn cast_to(self, dtype: DType) -> Result<Self> {
        if dtype == self.element_type() {
            return Ok(self);
        }
        let cast = kernels::map_cast(&self.array, dtype);
        Ok(Self { array: cast.map_err(|cause| self.origin.kernel(cause))?, ..self })
    }

    /// The array with its axes in the order of `wanted`, once names, sizes and element type are checked.
    pub(crate) fn into_array(self, wanted: &[WantedAxis], dtype: DType) -> Result<Array> {
        let order = fit::axis_order(self.sizes(), self.axis_names(), wanted, fit::RENAME)
            .map_err(|problem| self.origin.error(ErrorKind::Shape, problem))?;
        let found = self.element_type();
        if found != dtype {
            let problem = format!(
                "expected {dtype} elements, found {found}; ask for {found}, \
                 or convert with `get_cast`, `load_npy_cast` or `AnyTensor::cast`"
            );
            return Err(self.origin.error(ErrorKind::ElementType, problem));
        }
        Ok(self.array.view(self.array.layout().permute(&order)))
    }

    pub(super) fn into_parts(self) -> (Array, Option<Vec<String>>) {
        (self.array, self.axis_names)
    }
}

impl fmt::Debug for AnyTensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let axes = fit::describe(self.sizes(), self.axis_names());
        write!(f, "AnyTensor({axes}; {}, from {})", self.element_type(), self.origin)
    }
}
