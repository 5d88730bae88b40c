//! Compiles CUDA C++ to a cubin. PTX would not do: a driver refuses any that is newer than itself.

use std::ffi::{CStr, CString, c_char};
use std::ptr::null_mut;
use std::sync::OnceLock;

use cudarc::nvrtc::sys::{self, nvrtcResult};

use super::gpu::{TOOLKIT_ADVICE, require};
use super::kernel::HEADERS;
use crate::{Error, Result};

/// Without `--fmad=false` a value would round differently according to what it is fused with, and the
/// gradient of a maximum finds its place by computing a value again and comparing.
pub(super) fn options(architecture: u32) -> [String; 3] {
    // Products by warpgroups exist on this one architecture, and have to be asked for.
    let suffix = if architecture == 90 { "a" } else { "" };
    [format!("--gpu-architecture=sm_{architecture}{suffix}"), "--std=c++17".into(), "--fmad=false".into()]
}

fn checked(status: nvrtcResult) -> Result<()> {
    status.result().map_err(|_| Error::Cuda(format!("NVRTC failed ({status:?})")))
}

/// The major and minor version of a usable NVRTC.
pub(super) fn version() -> Result<(i32, i32)> {
    static VERSION: OnceLock<Result<(i32, i32)>> = OnceLock::new();
    let find = || {
        require(sys::is_culib_present, "NVRTC (libnvrtc)", TOOLKIT_ADVICE)?;
        let (mut major, mut minor) = (0, 0);
        // SAFETY: the library is there, and writes two locals.
        checked(unsafe { sys::nvrtcVersion(&mut major, &mut minor) })?;
        if major < 12 {
            return Err(Error::Cuda(format!("NVRTC {major}.{minor} is too old: {TOOLKIT_ADVICE}")));
        }
        Ok((major, minor))
    };
    VERSION.get_or_init(find).clone()
}

/// Fails unless NVRTC compiles for this compute capability. Each release drops old ones, and knows no newer.
pub(super) fn check_architecture(architecture: u32) -> Result<()> {
    let ((major, minor), mut count) = (version()?, 0);
    // SAFETY: the library is there, and writes one local.
    checked(unsafe { sys::nvrtcGetNumSupportedArchs(&mut count) })?;
    let mut known = vec![0; count as usize];
    // SAFETY: it writes as many numbers as it reported.
    checked(unsafe { sys::nvrtcGetSupportedArchs(known.as_mut_ptr()) })?;
    if known.contains(&(architecture as i32)) {
        return Ok(());
    }
    Err(Error::Cuda(format!(
        "NVRTC {major}.{minor} cannot compile for this GPU, an sm_{architecture}: install a version of CUDA that supports it"
    )))
}

/// Strings as C takes an array of them.
struct Strings {
    _owned: Vec<CString>,
    pointers: Vec<*const c_char>,
}

impl Strings {
    fn new(texts: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Self {
        let owned: Vec<_> =
            texts.into_iter().map(|text| CString::new(text).expect("no NUL in source")).collect();
        Self { pointers: owned.iter().map(|text| text.as_ptr()).collect(), _owned: owned }
    }
}

struct Program(sys::nvrtcProgram);

impl Program {
    fn read(
        &self,
        size: unsafe fn(sys::nvrtcProgram, *mut usize) -> nvrtcResult,
        get: unsafe fn(sys::nvrtcProgram, *mut c_char) -> nvrtcResult,
    ) -> Result<Vec<u8>> {
        let mut len = 0;
        // SAFETY: the program is alive, and `size` writes one local.
        checked(unsafe { size(self.0, &mut len) })?;
        let mut bytes = vec![0u8; len];
        // SAFETY: `get` writes as many bytes as `size` reported.
        checked(unsafe { get(self.0, bytes.as_mut_ptr().cast()) })?;
        Ok(bytes)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: nothing else holds the handle.
        unsafe { sys::nvrtcDestroyProgram(&mut self.0) };
    }
}

pub(super) fn compile(name: &str, source: &str, architecture: u32) -> Result<Vec<u8>> {
    let (major, minor) = version()?;
    let (main, options) = (Strings::new([source, name]), Strings::new(options(architecture)));
    let names = Strings::new(HEADERS.iter().map(|file| file.0));
    let texts = Strings::new(HEADERS.iter().map(|file| file.1));
    let mut program = null_mut();
    // SAFETY: every string ends in NUL and outlives the call, and both lists have this length.
    checked(unsafe {
        let (count, texts, names) = (HEADERS.len() as i32, texts.pointers.as_ptr(), names.pointers.as_ptr());
        sys::nvrtcCreateProgram(&mut program, main.pointers[0], main.pointers[1], count, texts, names)
    })?;
    let program = Program(program);
    // SAFETY: as above.
    let status = unsafe {
        sys::nvrtcCompileProgram(program.0, options.pointers.len() as i32, options.pointers.as_ptr())
    };
    if status == nvrtcResult::NVRTC_SUCCESS {
        return program.read(sys::nvrtcGetCUBINSize, sys::nvrtcGetCUBIN);
    }
    let log = program.read(sys::nvrtcGetProgramLogSize, sys::nvrtcGetProgramLog)?;
    let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
    Err(Error::Cuda(format!(
        "NVRTC {major}.{minor} cannot compile {name} for sm_{architecture} ({status:?}):\n{log}"
    )))
}
