//! DLPack, the C interface by which array libraries share memory.
#![allow(unsafe_code)]

use super::checks::order_of;
use crate::autograd::Raw;
use crate::named::raise_deferred;
use crate::shape::axis::AxisInfo;
use crate::{DType, Element, Error, ErrorKind, Placement, Result, Shape, Tensor};
use dlpark::ffi::{DLDataType, DLDataTypeCode as Code, DLDevice, DLDeviceType};
use dlpark::metadata::Dynamic;
use dlpark::{DlpackFlags, Managed, ManagedTensorBase, TensorRef, versioned};
use shapewise_kernels::{self as kernels, AxisSet, Dims, Foreign, Layout, Loan, Place};
use std::any::Any;
use std::fmt::Display;

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// Names the axes of another library's tensor, by position, and shares its memory. Needs the `dlpack` feature.
    ///
    /// The tensor may be on the CPU or a CUDA device, and have any strides. It is copied only if a stride is negative,
    /// the elements are misaligned, or a mask spans a byte other than 0 and 1. Its memory is never written: the first write to the
    /// result copies it. The other library gets it back when the last view of it is dropped.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, D = 3, Row = 2, Col = 3 }
    /// let foreign: dlpark::versioned::Dlpack = arange((Row, Col)).into_dlpack();
    /// // SAFETY: the descriptor is true, and nothing else holds the memory.
    /// let x: Tensor![B, D] = unsafe { Tensor::from_dlpack(foreign) }?;
    /// assert_eq!(x.sum(D).to_vec(), [3.0, 12.0]);
    /// # Ok::<(), shapewise::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the rank, a fixed size, the element type or the kind of device is not the one asked for, or the descriptor is
    /// malformed.
    ///
    /// # Safety
    ///
    /// The descriptor must describe memory that stays readable until its deleter is called, from any thread. Nothing
    /// may write that memory, from its lowest element to its highest, while this or another operation reads it, or while a
    /// slice of it is borrowed.
    #[track_caller]
    pub unsafe fn from_dlpack<M: ManagedTensorBase + 'static>(tensor: Managed<M>) -> Result<Self> {
        let incoming = Incoming::check::<S, E, D>(tensor.validate(), tensor.flags(), None)?;
        // SAFETY: the caller vouches for the memory, which `tensor` keeps alive.
        Ok(Self::from_whole("from_dlpack", unsafe { incoming.take(Box::new(tensor)) }?))
    }

    /// Hands the elements to another library, from any device and in any layout, with no copy. Needs the `dlpack` feature.
    ///
    /// The result is flagged as read-only if a write would show in another tensor or a mapped file, or would reach one
    /// element twice. Memory that came from [`from_dlpack`](Self::from_dlpack) keeps the flag that its owner gave it.
    /// A GPU is waited for, so the elements are ready on every stream. Gradients do not pass.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B = 2, D = 3 }
    /// let foreign = tensor!([D, B] = arange((B, D))).into_dlpack();
    /// let view = foreign.validate().unwrap();
    /// assert_eq!((view.shape(), view.strides()), (&[3, 2][..], Some(&[1, 3][..])));
    /// ```
    ///
    /// # Panics
    ///
    /// If an axis is sharded, or the GPU has failed.
    #[doc(alias = "to_dlpack")]
    #[must_use]
    #[track_caller]
    pub fn into_dlpack(self) -> versioned::Dlpack {
        self.named("into_dlpack").require_whole();
        let lent = Loan::new(self.into_raw().into_array()).and_then(|loan| lend(loan, |loan| loan, false));
        lent.unwrap_or_else(|cause| {
            raise_deferred(&cause);
            panic!("`into_dlpack`: {cause}")
        })
    }
}

/// A descriptor that fits the type of a tensor.
pub(super) struct Incoming {
    start: *mut u8,
    /// With every stride made positive.
    layout: Layout,
    /// The axes whose strides were negative.
    reversed: AxisSet,
    dtype: DType,
    place: Place,
    is_read_only: bool,
}

fn malformed(why: impl Display) -> Error {
    Error::new(ErrorKind::Format, format!("the DLPack tensor is malformed: {why}"))
}

impl Incoming {
    /// The axes are matched by `names`, if there are any.
    pub fn check<S: Shape, E: Element, D: Placement>(
        view: Result<TensorRef<'_>, dlpark::tensor::Error>,
        flags: DlpackFlags,
        names: Option<&[String]>,
    ) -> Result<Self> {
        let incoming = Self::read(&view.map_err(malformed)?, flags, S::AXES, names, E::DTYPE)?;
        // Only a type that is pinned to CUDA has no default.
        let expected = match incoming.place {
            Place::Cpu if D::DEFAULT.is_none() => "a CUDA device",
            place if D::at(place).place() != place => "the CPU",
            _ => return Ok(incoming),
        };
        let message = format!("expected a tensor on {expected}, found one on {}", incoming.place);
        Err(Error::new(ErrorKind::Device, message))
    }

    fn read(
        view: &TensorRef<'_>,
        flags: DlpackFlags,
        axes: &[AxisInfo],
        names: Option<&[String]>,
        dtype: DType,
    ) -> Result<Self> {
        let sizes: Result<Vec<usize>, _> = view.shape().iter().map(|&size| usize::try_from(size)).collect();
        let sizes = sizes.map_err(malformed)?;
        let order = order_of(axes, &sizes, names)?;
        if view.dtype() != data_type(dtype) {
            let [expected, found] = [data_type(dtype), view.dtype()].map(type_name);
            let message = format!("expected {expected} elements, found {found}; convert the array first");
            return Err(Error::new(ErrorKind::ElementType, message));
        }

        let given = view.strides_or_compact().map_err(malformed)?;
        let (mut dims, mut strides, mut reversed) = (Dims::new(), Dims::new(), AxisSet::EMPTY);
        for (axis, &from) in order.iter().enumerate() {
            dims.push(sizes[from]);
            strides.push(usize::try_from(given[from].unsigned_abs()).map_err(malformed)?);
            if given[from] < 0 && sizes[from] > 1 && view.num_elements() > 0 {
                reversed = reversed.with(axis);
            }
        }
        // A span too large for these sums is refused with the layout, before the address is used.
        let back = reversed.iter().fold(0usize, |back, axis| {
            back.wrapping_add((dims[axis] - 1).wrapping_mul(strides[axis]).wrapping_mul(dtype.size()))
        });
        let ahead = usize::try_from(view.byte_offset()).map_err(malformed)?;
        if view.data_ptr().is_null() && view.num_elements() > 0 {
            return Err(malformed("its data pointer is null"));
        }
        Ok(Self {
            start: view.data_ptr().cast::<u8>().cast_mut().wrapping_add(ahead).wrapping_sub(back),
            layout: Layout::new(&dims, &strides, 0),
            reversed,
            dtype,
            place: place_of(view.device())?,
            is_read_only: flags.contains(DlpackFlags::READ_ONLY),
        })
    }

    /// # Safety
    ///
    /// As for [`Tensor::from_dlpack`], with `owner` keeping the memory alive.
    pub unsafe fn take(self, owner: Box<dyn Any + Send + Sync>) -> Result<Raw> {
        let Self { start, layout, reversed, dtype, place, is_read_only } = self;
        // SAFETY: these are the descriptor's elements, for which the caller vouches.
        let array = unsafe { Foreign { start, layout, dtype, place, is_read_only, owner }.into_array() };
        array
            .and_then(|array| reversed.iter().try_fold(Raw::from(array), |raw, axis| raw.flip(axis)))
            .map_err(|cause| Error::of_kernel(format_args!("cannot take a tensor on {place}"), &cause))
    }
}

/// A descriptor of the loan that `holder` keeps, and which is the consumer's alone if it `is_copy`.
pub(super) fn lend<M: ManagedTensorBase, H: Send + 'static>(
    holder: H,
    loan: impl FnOnce(&H) -> &Loan,
    is_copy: bool,
) -> kernels::Result<Managed<M>> {
    let holder = Box::new(holder);
    let loan = loan(&holder);
    let (array, mut flags) = (loan.array(), DlpackFlags::empty());
    flags.set(DlpackFlags::READ_ONLY, loan.is_read_only());
    flags.set(DlpackFlags::IS_COPIED, is_copy);
    let data = if array.layout().count() == 0 { std::ptr::null_mut() } else { loan.first().cast() };
    let (dtype, device) = (data_type(array.dtype()), device_of(array.place()));
    // The stride of an axis with one position is never used, and may have saturated.
    let strides = array.layout().strides().iter().map(|&stride| isize::try_from(stride).unwrap_or(1));
    let metadata = Dynamic::new(array.dims().to_vec(), Vec::from_iter(strides)).prepare_as::<M>();
    let mut managed = metadata.map_err(|_| kernels::Error::TooLarge)?.initialize(holder);
    managed.set_data(data).set_dtype(dtype).set_device(device);
    // SAFETY: the descriptor is the array's, which its context keeps alive, and the flags are true of it.
    unsafe {
        managed.set_flags_unchecked(flags);
        Ok(managed.finish())
    }
}

pub(super) fn data_type(dtype: DType) -> DLDataType {
    let code = match dtype {
        DType::F16 | DType::F32 | DType::F64 => Code::FLOAT,
        DType::BF16 => Code::BFLOAT,
        DType::I32 | DType::I64 => Code::INT,
        DType::U8 => Code::UINT,
        DType::Bool => Code::BOOL,
        other => unreachable!("{other} has no DLPack code"),
    };
    DLDataType::scalar(code, 8 * dtype.size() as u8)
}

/// The name that NumPy and PyTorch use, since it is their caller who has to act on it.
pub(super) fn type_name(DLDataType { code, bits, lanes }: DLDataType) -> String {
    let name = match code {
        Code::INT => format!("int{bits}"),
        Code::UINT => format!("uint{bits}"),
        Code::FLOAT => format!("float{bits}"),
        Code::BFLOAT => format!("bfloat{bits}"),
        Code::COMPLEX => format!("complex{bits}"),
        Code::BOOL if bits == 8 => "bool".into(),
        Code(code) => format!("{bits}-bit values of DLPack's type {code}"),
    };
    if lanes == 1 { name } else { format!("{name}x{lanes}") }
}

pub(super) fn device_of(place: Place) -> DLDevice {
    match place {
        Place::Cpu => DLDevice::CPU,
        Place::Cuda(ordinal) => DLDevice::cuda(ordinal as i32),
    }
}

pub(super) fn place_of(DLDevice { device_type, device_id }: DLDevice) -> Result<Place> {
    match device_type {
        DLDeviceType::CPU | DLDeviceType::CUDAHOST => Ok(Place::Cpu),
        DLDeviceType::CUDA | DLDeviceType::CUDAMANAGED => u32::try_from(device_id)
            .map(Place::Cuda)
            .map_err(|_| malformed(format_args!("it is on cuda:{device_id}"))),
        DLDeviceType(other) => Err(Error::new(
            ErrorKind::Device,
            format!(
                "DLPack's device type {other} is neither the CPU nor CUDA; move the tensor to one of those"
            ),
        )),
    }
}
