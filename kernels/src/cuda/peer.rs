//! Lets GPUs reach each other's memory, so that a copy between them need not pass through the host.

use std::ptr::from_ref;

use cudarc::driver::sys;

use super::gpu::Gpu;
use crate::Result;
use crate::sync::lock;

/// `CUmemAccessDesc`, whose fields cudarc names differently from one version of CUDA to the next.
#[repr(C)]
struct Access {
    location_kind: u32,
    device: sys::CUdevice,
    flags: u32,
}

const LOCATION_IS_DEVICE: u32 = 1;
const READ_AND_WRITE: u32 = 3;

impl Gpu {
    /// Opens this device's pool to `peer`, if the hardware allows. It asks only once for each peer.
    ///
    /// `cuCtxEnablePeerAccess` would not do, since it has no effect on memory from a pool.
    pub(super) fn admit(&self, peer: &Gpu) -> Result<()> {
        let mut asked = lock(&self.peers);
        if asked.contains(&peer.ordinal) {
            return Ok(());
        }
        let mut possible = 0;
        // SAFETY: the driver writes one local.
        self.call("asking about peer access", |_| unsafe {
            sys::cuDeviceCanAccessPeer(&mut possible, peer.context.device, self.context.device)
        })?;
        if possible != 0 {
            let access = Access {
                location_kind: LOCATION_IS_DEVICE,
                device: peer.context.device,
                flags: READ_AND_WRITE,
            };
            // The driver may still refuse, as when a device has too many peers. Copies then go through the host.
            // SAFETY: the pool is never destroyed, and the driver reads one description.
            unsafe { sys::cuMemPoolSetAccess(self.context.pool.0, from_ref(&access).cast(), 1) };
        }
        asked.push(peer.ordinal);
        Ok(())
    }
}
