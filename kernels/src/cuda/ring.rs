//! Sums and gathers between the GPUs of several processes, through NCCL. They are queued on each GPU's own stream, so the
//! host does not wait for them.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use cudarc::driver::sys::CUresult;
use cudarc::nccl::sys::{self, ncclDataType_t as Kind, ncclRedOp_t};

use super::driver::api::Handle;
use super::driver::nccl::{Nccl, Status};
use super::gpu::Gpu;
use crate::{Array, DType, Place, Result};

/// The size of the id by which the processes of a ring find each other.
pub(crate) const ID_BYTES: usize = 128;

/// One GPU of each process of a group. It is never destroyed, since that would wait for the other processes.
pub(crate) struct Ring {
    gpu: &'static Gpu,
    handle: Handle<sys::ncclComm>,
    rank: usize,
}

/// Where a kernel of NCCL's finds an array.
fn address(array: &Array, offset: usize) -> *mut c_void {
    array.cuda_memory().inspect(|memory| memory.note_use());
    array.address(array.layout().offset() + offset).cast()
}

impl Ring {
    /// An id, which one process makes for all.
    pub fn new_id() -> Result<[u8; ID_BYTES]> {
        let nccl = Nccl::find()?;
        let mut id = sys::ncclUniqueId { internal: [0; ID_BYTES] };
        // SAFETY: NCCL writes one local.
        nccl.checked("making an id", unsafe { (nccl.ncclGetUniqueId)(&mut id) })?;
        Ok(id.internal.map(|byte| byte as u8))
    }

    /// Waits until all `size` processes have joined.
    pub fn join(id: &[u8; ID_BYTES], rank: c_int, size: c_int, place: Place) -> Result<Self> {
        let (id, mut handle) = (sys::ncclUniqueId { internal: id.map(|byte| byte as _) }, null_mut());
        let gpu = Gpu::at(place)?;
        // SAFETY: the GPU is this thread's, and NCCL writes one local.
        Self::call(gpu, "joining, for which each process needs a GPU of its own", |nccl, _| unsafe {
            (nccl.ncclCommInitRank)(&mut handle, size, id, rank)
        })?;
        Ok(Self { gpu, handle: Handle(handle), rank: rank as usize })
    }

    pub fn place(&self) -> Place {
        Place::Cuda(self.gpu.ordinal)
    }

    fn call(gpu: &Gpu, doing: &str, call: impl FnOnce(&Nccl, sys::cudaStream_t) -> Status) -> Result<()> {
        let (nccl, mut status) = (Nccl::find()?, 0);
        gpu.call(doing, |stream| {
            status = call(nccl, stream.cast());
            CUresult::CUDA_SUCCESS
        })?;
        nccl.checked(doing, status)
    }

    /// The sum of all processes' arrays.
    ///
    /// # Safety
    ///
    /// The array is contiguous, and every process gives one of the same size and type.
    pub unsafe fn sum(&self, terms: &Array) -> Result<Array> {
        let kind = match terms.dtype() {
            DType::F32 => Kind::ncclFloat32,
            DType::F64 => Kind::ncclFloat64,
            DType::I32 => Kind::ncclInt32,
            _ => Kind::ncclInt64,
        };
        let (from, count) = (address(terms, 0), terms.layout().count());
        let total = Array::allocate(terms.dims(), terms.dtype(), terms.place())?;
        // SAFETY: the caller vouches for the terms, the total has their size, and the stream frees both only after this.
        Self::call(self.gpu, "a sum", |nccl, stream| unsafe {
            (nccl.ncclAllReduce)(
                from,
                address(&total, 0),
                count,
                kind,
                ncclRedOp_t::ncclSum,
                self.handle.0,
                stream,
            )
        })?;
        Ok(total)
    }

    /// Fills `whole` with the processes' parts, of `counts` elements each.
    ///
    /// # Safety
    ///
    /// Both are contiguous and of one type, the counts are those of the parts and fill `whole`, and all processes agree on them.
    pub unsafe fn gather(&self, part: &Array, whole: &mut Array, counts: &[usize]) -> Result<()> {
        let (size, from, handle) = (part.dtype().size(), address(part, 0), self.handle.0);
        // SAFETY: the caller vouches for the buffers, and the stream frees them only after this.
        Self::call(self.gpu, "a gather", |nccl, stream| unsafe {
            if counts.iter().all(|&count| count == counts[0]) {
                return (nccl.ncclAllGather)(
                    from,
                    address(whole, 0),
                    counts[0] * size,
                    Kind::ncclUint8,
                    handle,
                    stream,
                );
            }
            // NCCL gathers only equal parts, so each process sends its own, and a group runs these together.
            let (mut statuses, mut start) = (vec![(nccl.ncclGroupStart)()], 0);
            for (root, &count) in counts.iter().enumerate().filter(|&(_, &count)| count > 0) {
                let to = address(whole, start);
                let from = if root == self.rank { from } else { to };
                statuses.push((nccl.ncclBroadcast)(
                    from,
                    to,
                    count * size,
                    Kind::ncclUint8,
                    root as c_int,
                    handle,
                    stream,
                ));
                start += count;
            }
            statuses.push((nccl.ncclGroupEnd)());
            statuses.into_iter().find(|&status| status != 0).unwrap_or(0)
        })
    }
}
