//! Finds and starts the driver, and turns its answers into errors.

use std::ffi::CStr;
use std::path::Path;
use std::ptr::null;
use std::sync::OnceLock;

use cudarc::driver::sys::{self, CUresult};
use libloading::Library;

use super::library::open;
use crate::{Error, Result};

/// The oldest major version of CUDA that will do.
pub(super) const OLDEST: i32 = 12;

/// A pointer that only the driver or cuBLAS looks behind.
pub(crate) struct Handle<T>(pub *mut T);

// SAFETY: the driver API may be called from any thread, and the cuBLAS handle is behind a mutex.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Handle<T> {}

/// The driver's library. cudarc panics without it, so this comes before any call. The names are in cudarc's order,
/// so that both find the same file.
pub(super) fn driver() -> Result<&'static Library> {
    static DRIVER: OnceLock<Option<Library>> = OnceLock::new();
    let names: &[&str] = if cfg!(windows) { &["nvcuda.dll"] } else { &["libcuda.so", "libcuda.so.1"] };
    DRIVER.get_or_init(|| names.iter().find_map(|name| open(Path::new(name)).ok())).as_ref().ok_or_else(
        || {
            Error::Cuda(
                "the NVIDIA driver (libcuda) was not found: this machine may have no NVIDIA GPU".into(),
            )
        },
    )
}

/// Turns the driver's answer to `doing` into an error.
pub(crate) fn checked(doing: &str, status: CUresult) -> Result<()> {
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
    driver().ok()?;
    let mut version = 0;
    // SAFETY: the library is there, and writes one local.
    (unsafe { sys::cuDriverGetVersion(&mut version) } == CUresult::CUDA_SUCCESS).then_some(version / 1000)
}

pub(super) fn start_driver() -> Result<CUresult> {
    // SAFETY: the library is there.
    driver().map(|_| unsafe { sys::cuInit(0) })
}

/// A driver that fails to start, as after an update with no reboot, most likely has a GPU behind it.
pub(crate) fn is_present() -> bool {
    !matches!(start_driver(), Err(_) | Ok(CUresult::CUDA_ERROR_NO_DEVICE | CUresult::CUDA_ERROR_STUB_LIBRARY))
}
