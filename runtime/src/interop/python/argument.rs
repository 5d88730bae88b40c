//! Asks a Python object for its memory, and refuses one that DLPack would describe wrongly.

use dlpark::python::ImportedDlpack;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

pub(super) fn import(object: &Bound<'_, PyAny>) -> PyResult<ImportedDlpack> {
    let py = object.py();
    let plain = if object.hasattr(intern!(py, "_is_zerotensor"))? {
        plain_pytorch(object)?
    } else if object.hasattr(intern!(py, "_mask"))? && object.hasattr(intern!(py, "filled"))? {
        return Err(PyTypeError::new_err("a masked array would lose its mask; pass `x.filled(value)`"));
    } else if object.hasattr(intern!(py, "axis_names"))? {
        // Rust has returned this. No kernel writes it, so even memory that another tensor shares needs no copy.
        return dlpark::python::from_dlpack(object.as_borrowed(), None, Some(false));
    } else if object.is_instance_of::<PyCapsule>() || object.hasattr(intern!(py, "__dlpack__"))? {
        object.clone()
    } else if let Some(to_array) = object.getattr_opt(intern!(py, "__array__"))? {
        // NumPy's scalars are among these.
        to_array.call0()?
    } else {
        let found = object.get_type().fully_qualified_name()?;
        let message =
            format!("expected an array with `__dlpack__`, such as NumPy's or PyTorch's, found {found}");
        return Err(PyTypeError::new_err(message));
    };
    dlpark::python::from_dlpack(plain.as_borrowed(), None, None)
}

/// A tensor whose memory holds its values. PyTorch's C interface hands over any tensor as it is stored, and checks nothing.
fn plain_pytorch<'py>(tensor: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let py = tensor.py();
    if tensor.getattr(intern!(py, "requires_grad"))?.is_truthy()? {
        return Err(PyValueError::new_err(
            "the tensor requires a gradient, which would be lost; pass `x.detach()`, \
             inside a `torch.autograd.Function` if the gradient is wanted",
        ));
    }
    // Autograd passes these as gradients. They have no memory.
    if tensor.call_method0(intern!(py, "_is_zerotensor"))?.is_truthy()? {
        return tensor.call_method1("new_zeros", (tensor.getattr("shape")?,));
    }
    let address = tensor
        .call_method0(intern!(py, "untyped_storage"))
        .and_then(|storage| storage.call_method0(intern!(py, "data_ptr"))?.extract::<usize>());
    if address.unwrap_or(0) == 0 && tensor.call_method0("numel")?.is_truthy()? {
        return Err(PyValueError::new_err(
            "the tensor has no dense memory to share, as when it is sparse, on the meta device, or being traced",
        ));
    }
    // A descriptor holds the tensor and not its storage, so it gets a tensor whose storage nobody else can replace.
    tensor.call_method0(intern!(py, "detach"))?.call_method0(intern!(py, "resolve_neg"))
}
