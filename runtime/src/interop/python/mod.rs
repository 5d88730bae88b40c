//! Tensors as the arguments and results of a `#[pyfunction]`.

mod returned;

use super::dlpack::Incoming;
use super::require_whole;
use crate::{Element, Error, ErrorKind, Placement, Shape, Tensor};
use dlpark::python::ImportedDlpack;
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
        let (tensor, names) = import(object)?;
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

/// The object's memory, and the names of its axes if it is a tensor that some Rust function returned.
fn import(object: Borrowed<'_, '_, PyAny>) -> PyResult<(ImportedDlpack, Option<Vec<String>>)> {
    let py = object.py();
    if !object.is_instance_of::<PyCapsule>() && !object.hasattr(intern!(py, "__dlpack__"))? {
        let found = object.get_type().fully_qualified_name()?;
        let message =
            format!("expected an array with `__dlpack__`, such as NumPy's or PyTorch's, found {found}");
        return Err(PyTypeError::new_err(message));
    }
    // PyTorch's C interface hands these over as they are stored, with no word of either.
    if object.getattr_opt(intern!(py, "requires_grad"))?.map_or(Ok(false), |flag| flag.is_truthy())? {
        return Err(PyValueError::new_err(
            "the tensor requires a gradient, which would be lost; pass `x.detach()`, \
             inside a `torch.autograd.Function` if the gradient is wanted",
        ));
    }
    let resolved =
        object.getattr_opt(intern!(py, "resolve_neg"))?.map(|resolve| resolve.call0()).transpose()?;
    let names = object.getattr_opt(intern!(py, "axis_names"))?.map(|names| names.extract()).transpose()?;
    let source = resolved.as_ref().map_or(object, Bound::as_borrowed);
    Ok((dlpark::python::from_dlpack(source, None, None)?, names))
}

/// Gives Python an object that `numpy.from_dlpack` and `torch.from_dlpack` take with no copy, as
/// [`into_dlpack`](Tensor::into_dlpack) describes. Needs the `pyo3` feature.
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

/// As for a clone of the tensor, so the result is flagged as read-only unless its memory came from Python.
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
