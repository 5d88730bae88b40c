//! Another library, as DLPack shows it: descriptors that are written field by field.

use std::sync::Arc;

use dlpark::ffi::{DLDataType, DLDataTypeCode, DLDevice, DLManagedTensorVersioned, DLTensor};
use dlpark::metadata::Dynamic;
use dlpark::{Managed, ManagedTensorBase, versioned};
use shapewise::prelude::*;

pub const F32: DLDataType = DLDataType::scalar(DLDataTypeCode::FLOAT, 32);

/// A view of `f32` elements on the CPU, until `edit` says otherwise. It holds a count of `memory`.
pub fn lent_as<M: ManagedTensorBase, T: Send + Sync>(
    memory: &Arc<Vec<T>>,
    shape: &[i64],
    strides: &[i64],
    edit: impl FnOnce(&mut DLTensor),
) -> Managed<M> {
    let mut tensor = Dynamic::new(shape, strides).initialize_as::<M>(memory.clone()).unwrap();
    tensor.set_data(memory.as_ptr().cast_mut().cast()).set_dtype(F32).set_device(DLDevice::CPU);
    edit(tensor.tensor_mut());
    // SAFETY: each test describes elements of `memory`, or something that is refused before it is read.
    unsafe { tensor.finish() }
}

pub fn lent<T: Send + Sync>(
    memory: &Arc<Vec<T>>,
    shape: &[i64],
    strides: &[i64],
    edit: impl FnOnce(&mut DLTensor),
) -> versioned::Dlpack {
    lent_as::<DLManagedTensorVersioned, T>(memory, shape, strides, edit)
}

pub fn take<S: Shape, E: Element, D: Placement>(
    tensor: Managed<impl ManagedTensorBase + 'static>,
) -> shapewise::Result<Tensor<S, E, D>> {
    // SAFETY: no test writes memory that it has lent.
    unsafe { Tensor::from_dlpack(tensor) }
}

pub fn first_address(tensor: &versioned::Dlpack) -> usize {
    let view = tensor.validate().unwrap();
    view.data_ptr().addr() + view.byte_offset() as usize
}
