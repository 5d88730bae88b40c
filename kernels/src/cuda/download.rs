//! Queues copies to the host, which leave the waiting to their caller.

use cudarc::driver::sys;

use super::gpu::Gpu;
use super::memory::{allocate_page_locked, bytes_of};
use crate::{Array, DType, Place, Result};

/// Host memory for a download. It is page-locked if that can be had, so that several copies can share one wait.
pub(super) fn landing(dims: &[usize], dtype: DType, gpu: &Gpu) -> Result<Array> {
    Array::allocate_with(dims, dtype, |bytes| allocate_page_locked(bytes, gpu.ordinal))
        .or_else(|_| Array::allocate(dims, dtype, Place::Cpu))
}

impl Gpu {
    /// Queues a copy that fills `to` from an address on this device.
    ///
    /// # Safety
    ///
    /// `to` must be a contiguous array on the host, which nothing reads or frees until the stream has been waited
    /// for. There must be as many bytes at `from`.
    pub(super) unsafe fn queue_download(&self, to: &Array, from: u64) -> Result<()> {
        // SAFETY: the caller vouches for both sides.
        self.call("downloading", |stream| unsafe {
            sys::cuMemcpyDtoHAsync_v2(to.first().cast(), from, bytes_of(to), stream)
        })
    }
}
