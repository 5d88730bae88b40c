//! Opening a device, and calling the driver.

use std::collections::{HashMap, VecDeque};
use std::ffi::CStr;
use std::ptr::{from_mut, null, null_mut};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};

use super::blas::{Blas, Cublas};
use super::checks::Slots;
use super::kernel::Kernel;
use super::library::{self, OLDEST};
use super::nvrtc::Nvrtc;
use super::replay::Queue;
use super::transfer::Upload;
use crate::plan::cuda::Spare;
use crate::{Error, Place, Result};

/// More blocks than this only add scheduling, so kernels loop instead.
const BLOCKS_PER_MULTIPROCESSOR: usize = 128;

/// A pointer that only the driver or cuBLAS looks behind.
pub(super) struct Handle<T>(pub *mut T);

// SAFETY: the driver API may be called from any thread, and the cuBLAS handle is behind a mutex.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Handle<T> {}

/// An open device. It stays open until the process ends.
pub(super) struct Gpu {
    pub ordinal: u32,
    pub device: sys::CUdevice,
    pub context: Handle<sys::CUctx_st>,
    pub stream: Handle<sys::CUstream_st>,
    /// Copies from the host run here, beside the kernels.
    pub upload_stream: Handle<sys::CUstream_st>,
    pub pool: Handle<sys::CUmemPoolHandle_st>,
    /// The compute capability, as in `sm_90`.
    pub architecture: u32,
    pub block_limit: usize,
    pub nvrtc: &'static Nvrtc,
    pub cublas: &'static Cublas,
    /// The devices that have been given access to the pool, or cannot have it.
    pub peers: Mutex<Vec<u32>>,
    pub functions: Mutex<HashMap<Kernel, Handle<sys::CUfunc_st>>>,
    pub blas: Mutex<Option<Blas>>,
    pub uploads: Mutex<VecDeque<Upload>>,
    pub slots: Mutex<Slots>,
    pub queue: Queue,
    pub spare: Mutex<Spare>,
    /// Off for a memory checker, which sees only the allocations that reach the driver.
    pub reuses_memory: bool,
    pub live_bytes: AtomicUsize,
    pub tf32: AtomicBool,
}

/// No lock here guards anything that a panic could leave half changed.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Turns the driver's answer to `doing` into an error.
pub(super) fn checked(doing: &str, status: CUresult) -> Result<()> {
    if status == CUresult::CUDA_SUCCESS {
        return Ok(());
    }
    let mut text = null();
    // SAFETY: the driver stores null or the address of a static string.
    let why = unsafe {
        sys::cuGetErrorString(status, &mut text);
        if text.is_null() { c"unknown error" } else { CStr::from_ptr(text) }
    };
    Err(Error::Cuda(format!("{doing} failed: {} ({status:?})", why.to_string_lossy())))
}

/// The major version of CUDA that the driver is for, if there is a driver.
pub(super) fn driver_major() -> Option<i32> {
    library::driver().ok()?;
    let mut version = 0;
    // SAFETY: the library is there, and writes one local.
    (unsafe { sys::cuDriverGetVersion(&mut version) } == CUresult::CUDA_SUCCESS).then_some(version / 1000)
}

fn start_driver() -> Result<CUresult> {
    // SAFETY: the library is there.
    library::driver().map(|_| unsafe { sys::cuInit(0) })
}

fn count_devices() -> Result<usize> {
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

/// A slot for each device, filled at first use.
fn slots() -> Result<&'static [OnceLock<Gpu>]> {
    static SLOTS: OnceLock<Result<Vec<OnceLock<Gpu>>>> = OnceLock::new();
    let slots = SLOTS.get_or_init(|| Ok((0..count_devices()?).map(|_| OnceLock::new()).collect()));
    slots.as_deref().map_err(Error::clone)
}

impl Gpu {
    pub fn get(ordinal: u32) -> Result<&'static Self> {
        static OPENING: Mutex<()> = Mutex::new(());
        let slots = slots()?;
        let slot = slots.get(ordinal as usize).ok_or_else(|| {
            let (count, plural) = (slots.len(), if slots.len() == 1 { "" } else { "s" });
            Error::Cuda(format!("there is no cuda:{ordinal}: this machine has {count} GPU{plural}"))
        })?;
        if let Some(gpu) = slot.get() {
            return Ok(gpu);
        }
        // A failure is not remembered: a device that is full now may have room later.
        let _alone = lock(&OPENING);
        match slot.get() {
            Some(gpu) => Ok(gpu),
            None => Self::open(ordinal).map(|gpu| slot.get_or_init(|| gpu)),
        }
    }

    pub fn at(place: Place) -> Result<&'static Self> {
        match place {
            Place::Cuda(ordinal) => Self::get(ordinal),
            Place::Cpu => unreachable!("the CUDA back end was given a CPU array"),
        }
    }

    /// The devices that are open so far.
    pub fn opened() -> impl Iterator<Item = &'static Self> {
        slots().unwrap_or_default().iter().filter_map(OnceLock::get)
    }

    fn open(ordinal: u32) -> Result<Self> {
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
            ordinal,
            device,
            context: Handle(context),
            stream: Handle(streams[0]),
            upload_stream: Handle(streams[1]),
            pool: Handle(pool),
            architecture,
            block_limit: multiprocessors * BLOCKS_PER_MULTIPROCESSOR,
            nvrtc,
            cublas,
            peers: Mutex::default(),
            functions: Mutex::default(),
            blas: Mutex::default(),
            uploads: Mutex::default(),
            slots: Mutex::default(),
            queue: Queue::default(),
            spare: Mutex::default(),
            reuses_memory: std::env::var_os("SHAPEWISE_CUDA_NO_REUSE").is_none_or(|value| value.is_empty()),
            live_bytes: AtomicUsize::new(0),
            tf32: AtomicBool::new(false),
        })
    }

    /// Makes this device the calling thread's. Other code may change that at any time, so it is never cached.
    pub fn bind(&self) -> Result<()> {
        // SAFETY: the context is never released.
        checked("selecting the device", unsafe { sys::cuCtxSetCurrent(self.context.0) })
    }

    /// Makes one driver call, which is given the device's stream, after all earlier work.
    pub fn call(&self, doing: &str, call: impl FnOnce(sys::CUstream) -> CUresult) -> Result<()> {
        self.start_held()?;
        self.bind()?;
        checked(doing, call(self.stream.0))
    }

    /// Waits for all queued work. Deferred checks stay pending.
    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is never destroyed.
        self.call("queued work", |stream| unsafe { sys::cuStreamSynchronize(stream) })?;
        self.release_finished_uploads()
    }
}

pub(crate) fn count() -> usize {
    slots().map_or(0, <[_]>::len)
}

/// A driver that fails to start, as after an update with no reboot, most likely has a GPU behind it.
pub(crate) fn is_present() -> bool {
    !matches!(start_driver(), Err(_) | Ok(CUresult::CUDA_ERROR_NO_DEVICE | CUresult::CUDA_ERROR_STUB_LIBRARY))
}
