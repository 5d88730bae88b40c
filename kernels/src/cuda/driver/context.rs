//! Opens a device, and holds the handles by which the driver and cuBLAS know it.

use std::ptr::{from_mut, null_mut};
use std::sync::Mutex;

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};

use super::api::{Handle, OLDEST, checked, driver_major, start_driver};
use super::cublas::{Blas, Cublas, Product};
use super::nvrtc::Nvrtc;
use crate::sync::lock;
use crate::{Error, Result};

/// More blocks than this only add scheduling, so kernels loop instead.
const BLOCKS_PER_MULTIPROCESSOR: usize = 128;

/// Starts the driver, and fails unless it and the libraries will do.
pub(crate) fn count_devices() -> Result<usize> {
    match start_driver()? {
        CUresult::CUDA_ERROR_NO_DEVICE => return Err(Error::Cuda("the NVIDIA driver sees no GPU".into())),
        // A toolkit's stub has no words for its errors.
        CUresult::CUDA_ERROR_STUB_LIBRARY => {
            return Err(Error::Cuda(
                "the libcuda on the library path is a toolkit's stub, not a driver".into(),
            ));
        }
        status => checked("starting the driver", status)?,
    }
    let mut count = 0;
    // SAFETY: the driver is initialised, and writes one local.
    checked("counting devices", unsafe { sys::cuDeviceGetCount(&mut count) })?;
    if let Some(major @ ..OLDEST) = driver_major() {
        return Err(Error::Cuda(format!("the driver is for CUDA {major}, and {OLDEST} or later is needed")));
    }
    Nvrtc::find(None)?;
    Cublas::find(None)?;
    Ok(count as usize)
}

/// A device's handles, which are never released. Work that is started through them overtakes any that is held back.
pub(crate) struct Context {
    pub device: sys::CUdevice,
    pub handle: Handle<sys::CUctx_st>,
    pub stream: Handle<sys::CUstream_st>,
    /// Copies from the host run here, beside the kernels.
    pub upload_stream: Handle<sys::CUstream_st>,
    pub pool: Handle<sys::CUmemPoolHandle_st>,
    /// The compute capability, as in `sm_90`.
    pub architecture: u32,
    pub block_limit: usize,
    pub nvrtc: &'static Nvrtc,
    pub cublas: &'static Cublas,
    /// The handle for `stream`, which the first product makes.
    blas: Mutex<Option<Blas>>,
}

impl Context {
    pub fn open(ordinal: u32) -> Result<Self> {
        let doing = format!("opening cuda:{ordinal}");
        let opening = |status| checked(&doing, status);
        let mut device = 0;
        // SAFETY: the driver is initialised, and writes one local.
        opening(unsafe { sys::cuDeviceGet(&mut device, ordinal as i32) })?;
        let attribute = |which| {
            let mut value = 0;
            // SAFETY: as above.
            opening(unsafe { sys::cuDeviceGetAttribute(&mut value, which, device) }).map(|()| value as u32)
        };
        let architecture = 10 * attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
            + attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        if architecture < 70 || attribute(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? == 0 {
            return Err(Error::Cuda(format!("cuda:{ordinal} lacks compute capability 7.0 or memory pools")));
        }
        let (nvrtc, cublas) = (Nvrtc::find(Some(architecture))?, Cublas::find(Some(architecture))?);
        let multiprocessors = attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize;

        let (mut context, mut pool, mut streams) = (null_mut(), null_mut(), [null_mut(); 2]);
        // By default the pool hands its memory back to the system at every synchronisation.
        let (threshold, mut never) = (sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, u64::MAX);
        // SAFETY: each call reads or writes one local, and takes only handles that an earlier one made.
        unsafe {
            opening(sys::cuDevicePrimaryCtxRetain(&mut context, device))?;
            opening(sys::cuCtxSetCurrent(context))?;
            opening(sys::cuDeviceGetDefaultMemPool(&mut pool, device))?;
            opening(sys::cuMemPoolSetAttribute(pool, threshold, from_mut(&mut never).cast()))?;
            for stream in &mut streams {
                opening(sys::cuStreamCreate(stream, sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32))?;
            }
        }
        Ok(Self {
            device,
            handle: Handle(context),
            stream: Handle(streams[0]),
            upload_stream: Handle(streams[1]),
            pool: Handle(pool),
            architecture,
            block_limit: multiprocessors * BLOCKS_PER_MULTIPROCESSOR,
            nvrtc,
            cublas,
            blas: Mutex::default(),
        })
    }

    /// Makes this device the calling thread's. Other code may change that at any time, so it is never cached.
    pub fn bind(&self) -> Result<()> {
        // SAFETY: the context is never released.
        checked("selecting the device", unsafe { sys::cuCtxSetCurrent(self.handle.0) })
    }

    /// Waits for the frees on the stream, and gives the pool's idle blocks back. The device must be bound.
    pub fn trim_pool(&self) -> Result<()> {
        // SAFETY: the stream is never destroyed, and trimming touches only memory that nothing uses.
        unsafe {
            checked("queued work", sys::cuStreamSynchronize(self.stream.0))?;
            checked("trimming the pool", sys::cuMemPoolTrimTo(self.pool.0, 0))
        }
    }

    /// Puts a product on the stream. The device must be bound.
    pub fn multiply(&self, product: &Product) -> Result<()> {
        match &mut *lock(&self.blas) {
            Some(blas) => blas.multiply(product),
            slot => slot.insert(Blas::new(self.cublas, self.stream.0, None)?).multiply(product),
        }
    }
}
