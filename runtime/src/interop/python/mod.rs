//! Tensors as the arguments and results of a `#[pyfunction]`.

mod argument;
mod returned;

use super::dlpack::Incoming;
use super::require_whole;
use crate::{Element, Error, ErrorKind, Placement, Shape, Tensor};
use pyo3::exceptions::{PyMemoryError, PyOSError, PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use pyo3::{Borrowed, intern};
use returned::Returned;

/// Takes an array of NumPy, PyTorch or any other library that has `__dlpack__`, as
/// [`from_dlpack`](Tensor::from_dlpack) does. Needs the `pyo3` feature.
///
/// A wrong rank, fixed size or device is a `ValueError`, and a wrong element type a `TypeError`. The memory is shared, so
/// Python must not write the array while Rust computes with it.
impl<'py, S: Shape, E: Element, D: Placement> FromPyObject<'_, 'py> for Tensor<S, E, D> {
    type Error = PyErr;

    #[allow(unsafe_code)]
    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let tensor = argument::import(&object)?;
        // A tensor that Rust has returned has these, whichever extension module it came from.
        let names = object.getattr_opt(intern!(object.py(), "axis_names"))?;
        let names: Option<Vec<String>> = names.map_or(Ok(None), |names| names.extract())?;
        let incoming = Incoming::check::<S, E, D>(tensor.validate(), tensor.flags(), names.as_deref())?;
        // A deleter may wait for the interpreter's lock, which the thread that waits for ours may hold. Inside a
        // Python object, it is put off until some thread has that lock.
        let owner =
            PyCapsule::new_with_value(object.py(), tensor.into_deleter(), c"shapewise.owner")?.unbind();
        // SAFETY: Python's protocol promises this memory until the deleter runs. As with every array that Python lends,
        // it is for the Python program not to write it meanwhile.
        Ok(Self::from_whole("from_dlpack", unsafe { incoming.take(Box::new(owner)) }?))
    }
}

/// Gives Python an object that `numpy.from_dlpack` and `torch.from_dlpack` take. Needs the `pyo3` feature.
///
/// They share its memory, unless another tensor or a mapped file does too. PyTorch ignores DLPack's read-only flag, so they
/// then get a copy, or with `copy=False` a view that has the flag.
///
/// The object has `shape`, `axis_names`, `dtype` and `device`. If it is passed back to Rust, its axes are matched by name.
impl<'py, S: Shape, E: Element, D: Placement> IntoPyObject<'py> for Tensor<S, E, D> {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        require_whole(S::AXES)?;
        Ok(Bound::new(py, Returned::new(self.into_raw().into_array(), S::AXES)?)?.into_any())
    }
}

/// As for a clone of the tensor, so the result shares its memory with the tensor.
impl<'py, S: Shape, E: Element, D: Placement> IntoPyObject<'py> for &Tensor<S, E, D> {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        self.clone().into_pyobject(py)
    }
}

/// Lets `?` raise the exception that Python has for each [kind](Error::kind). Needs the `pyo3` feature.
impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        match error.kind() {
            ErrorKind::ElementType => PyTypeError::new_err(message),
            ErrorKind::Memory => PyMemoryError::new_err(message),
            ErrorKind::Io => PyOSError::new_err(message),
            ErrorKind::Gradient | ErrorKind::Processes => PyRuntimeError::new_err(message),
            ErrorKind::Shape
            | ErrorKind::Device
            | ErrorKind::WouldCopy
            | ErrorKind::Value
            | ErrorKind::Format
            | ErrorKind::Missing => PyValueError::new_err(message),
        }
    }
}
