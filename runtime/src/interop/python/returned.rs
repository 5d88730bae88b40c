//! The Python object that stands for a tensor which Rust has returned.

use crate::interop::dlpack::{data_type, device_of, lend, place_of, type_name};
use crate::named::Sizes;
use crate::shape::axis::AxisInfo;
use crate::{Error, Result};
use dlpark::ffi::{DLDevice, DLDeviceType, DLManagedTensor, DLManagedTensorVersioned, DLPACK_MAJOR_VERSION};
use dlpark::{Managed, ManagedTensorBase};
use pyo3::exceptions::{PyBufferError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyTuple};
use shapewise_kernels::{self as kernels, Array, Loan};
use std::sync::Arc;

/// A tensor from Rust. `numpy.from_dlpack` and `torch.from_dlpack` turn it into an array.
#[pyclass(frozen, name = "Tensor", module = "shapewise")]
pub(super) struct Returned {
    loan: Arc<Loan>,
    axes: &'static [AxisInfo],
}

/// A consumer's hold on a loan. The memory may have come from Python, which should then have it back at once.
struct Hold(Option<Arc<Loan>>);

impl Drop for Hold {
    fn drop(&mut self) {
        Python::try_attach(|_| self.0 = None);
    }
}

fn passed<T>(result: kernels::Result<T>) -> Result<T> {
    result.map_err(|cause| Error::of_kernel("cannot hand a tensor to Python", &cause))
}

fn exported<M: ManagedTensorBase>(loan: Arc<Loan>, is_copy: bool) -> Result<Managed<M>> {
    passed(lend(Hold(Some(loan)), |hold| hold.0.as_ref().expect("it has not been dropped"), is_copy))
}

impl Returned {
    pub fn new(array: Array, axes: &'static [AxisInfo]) -> Result<Self> {
        Ok(Self { loan: Arc::new(passed(Loan::new(array))?), axes })
    }
}

#[pymethods]
impl Returned {
    /// The size of each axis.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.loan.array().dims())
    }

    /// The name of each axis.
    #[getter]
    fn axis_names<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.axes.iter().map(AxisInfo::to_string))
    }

    /// The element type, such as "float32".
    #[getter]
    fn dtype(&self) -> String {
        type_name(data_type(self.loan.array().dtype()))
    }

    /// The device, such as "cpu" or "cuda:0".
    #[getter]
    fn device(&self) -> String {
        self.loan.array().place().to_string()
    }

    fn __repr__(&self) -> String {
        let sizes = Sizes { axes: self.axes, dims: self.loan.array().dims() };
        format!("<shapewise.Tensor {sizes} of {} on {}>", self.dtype(), self.device())
    }

    fn __bool__(&self) -> PyResult<bool> {
        Err(PyTypeError::new_err("convert the tensor first, with `numpy.from_dlpack` or `torch.from_dlpack`"))
    }

    fn __dlpack_device__(&self) -> (u32, i32) {
        let DLDevice { device_type, device_id } = device_of(self.loan.array().place());
        (device_type.0, device_id)
    }

    #[pyo3(signature = (*, stream=None, max_version=None, dl_device=None, copy=None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<Bound<'py, PyAny>>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(u32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        // The elements are finished, and so ready on any stream.
        drop(stream);
        let array = self.loan.array();
        let place = dl_device.map_or(Ok(array.place()), |(device_type, device_id)| {
            place_of(DLDevice { device_type: DLDeviceType(device_type), device_id })
                .map_err(|error| PyBufferError::new_err(error.to_string()))
        })?;
        let has_flags = max_version.is_some_and(|(major, _)| major >= DLPACK_MAJOR_VERSION);
        let why_copied = if place != array.place() {
            Some(format!("it is on {}, not {place}", array.place()))
        } else if self.loan.is_read_only() && !has_flags {
            Some("it is read-only, which DLPack before version 1 cannot say".into())
        } else {
            None
        };
        if let (Some(why), Some(false)) = (&why_copied, copy) {
            return Err(PyBufferError::new_err(format!("the tensor would have to be copied: {why}")));
        }
        // Not every consumer heeds the read-only flag, and its write would change a tensor in Rust.
        let is_copy = why_copied.is_some() || copy.unwrap_or(self.loan.is_shared());
        let loan = if is_copy {
            let own = if place == array.place() { array.copy() } else { array.to(place) };
            Arc::new(passed(own.and_then(Loan::new))?)
        } else {
            self.loan.clone()
        };
        if has_flags {
            exported::<DLManagedTensorVersioned>(loan, is_copy)?.into_pyobject(py)
        } else {
            exported::<DLManagedTensor>(loan, is_copy)?.into_pyobject(py)
        }
    }

    /// Lets NumPy's functions take the tensor as it is.
    #[pyo3(signature = (dtype=None, copy=None))]
    fn __array__<'py>(
        this: &Bound<'py, Self>,
        dtype: Option<Bound<'py, PyAny>>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let numpy = this.py().import("numpy")?;
        let options = copy.map(|copy| [("copy", copy)].into_py_dict(this.py())).transpose()?;
        // NumPy heeds the read-only flag.
        let shared =
            numpy.call_method("from_dlpack", (this,), Some(&[("copy", false)].into_py_dict(this.py())?))?;
        numpy.call_method(if copy.is_some() { "array" } else { "asarray" }, (shared, dtype), options.as_ref())
    }
}
