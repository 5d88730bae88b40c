//! Compiles CUDA C++ to a cubin. PTX would not do: a driver refuses any that is newer than itself.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::Mutex;

use super::library::{Verdict, function_table};
use super::search::{Opened, Search, check_major};
use crate::{Error, Result};

/// `nvrtcResult`, which is 0 for success.
type Status = c_int;
/// `nvrtcProgram`.
type Handle = *mut c_void;
type Texts = *const *const c_char;

function_table! {
    struct Functions {
        fn nvrtcVersion(*mut c_int, *mut c_int) -> Status;
        fn nvrtcGetNumSupportedArchs(*mut c_int) -> Status;
        fn nvrtcGetSupportedArchs(*mut c_int) -> Status;
        fn nvrtcCreateProgram(*mut Handle, *const c_char, *const c_char, c_int, Texts, Texts) -> Status;
        fn nvrtcDestroyProgram(*mut Handle) -> Status;
        fn nvrtcCompileProgram(Handle, c_int, Texts) -> Status;
        fn nvrtcGetCUBINSize(Handle, *mut usize) -> Status;
        fn nvrtcGetCUBIN(Handle, *mut c_char) -> Status;
        fn nvrtcGetProgramLogSize(Handle, *mut usize) -> Status;
        fn nvrtcGetProgramLog(Handle, *mut c_char) -> Status;
    }
}

/// Without `--fmad=false` a value would round differently according to what it is fused with, and the
/// gradient of a maximum finds its place by computing a value again and comparing.
pub(crate) fn options(architecture: u32) -> [String; 3] {
    // Products by warpgroups exist on this one architecture, and have to be asked for.
    let suffix = if architecture == 90 { "a" } else { "" };
    [format!("--gpu-architecture=sm_{architecture}{suffix}"), "--std=c++17".into(), "--fmad=false".into()]
}

fn checked(status: Status) -> Result<()> {
    if status == 0 { Ok(()) } else { Err(Error::Cuda(format!("NVRTC failed (nvrtcResult {status})"))) }
}

/// A usable copy of the library.
pub(crate) struct Nvrtc {
    /// The major and the minor version.
    pub version: (i32, i32),
    functions: Functions,
    _library: Opened,
}

impl Nvrtc {
    /// One whose cubins the driver can load, and that compiles for this compute capability, if one is given.
    pub fn find(architecture: Option<u32>) -> Result<&'static Self> {
        static SEARCH: Search<Nvrtc> = Search {
            title: "NVRTC",
            stem: "nvrtc",
            linked_to: None,
            wheel: "cuda_nvrtc",
            windows_suffix: "0_0",
            examine: Nvrtc::examine,
            chosen: Mutex::new(Vec::new()),
        };
        SEARCH.find(architecture)
    }

    fn examine(mut opened: Opened, architecture: Option<u32>) -> Verdict<Self> {
        let functions = Functions::load(&opened.library)?;
        // A call that fails leaves its zeros, which are refused below.
        let (mut major, mut minor, mut count) = (0, 0, 0);
        // SAFETY: the library is open. It writes locals, and as many numbers as it has reported.
        let known = unsafe {
            (functions.nvrtcVersion)(&mut major, &mut minor);
            (functions.nvrtcGetNumSupportedArchs)(&mut count);
            let mut known = vec![0; count as usize];
            (functions.nvrtcGetSupportedArchs)(known.as_mut_ptr());
            known
        };
        check_major("NVRTC", major, &format!("load what NVRTC {major} compiles"))?;
        // Each release drops old GPUs, and knows no newer ones.
        if let Some(unknown) = architecture.filter(|&wanted| !known.contains(&(wanted as i32))) {
            return Err(format!("NVRTC {major}.{minor} cannot compile for this GPU, an sm_{unknown}"));
        }
        // NVRTC asks the loader for this by name when it first compiles.
        let builtins = match cfg!(windows) {
            true => format!("nvrtc-builtins64_{major}{minor}.dll"),
            false => format!("libnvrtc-builtins.so.{major}.{minor}"),
        };
        opened.add_companion(&builtins)?;
        Ok(Self { version: (major, minor), functions, _library: opened })
    }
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

struct Program(Handle, &'static Functions);

impl Program {
    fn read(
        &self,
        size: unsafe extern "C" fn(Handle, *mut usize) -> Status,
        get: unsafe extern "C" fn(Handle, *mut c_char) -> Status,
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
        unsafe { (self.1.nvrtcDestroyProgram)(&mut self.0) };
    }
}

/// `headers` has the name and text of each file that `source` may include.
pub(crate) fn compile(
    name: &str,
    source: &str,
    headers: &[(&str, &str)],
    architecture: u32,
) -> Result<Vec<u8>> {
    let Nvrtc { version: (major, minor), functions, .. } = Nvrtc::find(Some(architecture))?;
    let (main, options) = (Strings::new([source, name]), Strings::new(options(architecture)));
    let names = Strings::new(headers.iter().map(|file| file.0));
    let texts = Strings::new(headers.iter().map(|file| file.1));
    let mut program = null_mut();
    // SAFETY: every string ends in NUL and outlives the call, and both lists have this length.
    checked(unsafe {
        let (count, texts, names) = (headers.len() as i32, texts.pointers.as_ptr(), names.pointers.as_ptr());
        (functions.nvrtcCreateProgram)(&mut program, main.pointers[0], main.pointers[1], count, texts, names)
    })?;
    let program = Program(program, functions);
    // SAFETY: as above.
    let status = unsafe {
        (functions.nvrtcCompileProgram)(program.0, options.pointers.len() as i32, options.pointers.as_ptr())
    };
    if status == 0 {
        return program.read(functions.nvrtcGetCUBINSize, functions.nvrtcGetCUBIN);
    }
    let log = program.read(functions.nvrtcGetProgramLogSize, functions.nvrtcGetProgramLog)?;
    let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
    Err(Error::Cuda(format!(
        "NVRTC {major}.{minor} cannot compile {name} for sm_{architecture} (nvrtcResult {status}):\n{log}"
    )))
}
