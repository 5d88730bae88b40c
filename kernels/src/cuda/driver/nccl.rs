//! Finds NCCL. cudarc's bindings give its types, but cudarc does not look for `libnccl.so.2`, which is all that NVIDIA's
//! run-time package and its wheel hold.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::PathBuf;
use std::sync::LazyLock;

use cudarc::nccl::sys::{cudaStream_t, ncclComm_t, ncclDataType_t, ncclRedOp_t, ncclUniqueId};

use super::install_paths;
use super::library::{function_table, open};
use crate::{Error, Result};

/// `ncclResult_t`, which is 0 for success. A later NCCL may return more than the bindings list.
pub(crate) type Status = c_int;

function_table! {
    pub(crate) struct Nccl {
        fn ncclGetErrorString(Status) -> *const c_char;
        fn ncclGetUniqueId(*mut ncclUniqueId) -> Status;
        fn ncclCommInitRank(*mut ncclComm_t, c_int, ncclUniqueId, c_int) -> Status;
        fn ncclGroupStart() -> Status;
        fn ncclGroupEnd() -> Status;
        fn ncclAllReduce(*const c_void, *mut c_void, usize, ncclDataType_t, ncclRedOp_t, ncclComm_t, cudaStream_t) -> Status;
        fn ncclAllGather(*const c_void, *mut c_void, usize, ncclDataType_t, ncclComm_t, cudaStream_t) -> Status;
        fn ncclBroadcast(*const c_void, *mut c_void, usize, ncclDataType_t, c_int, ncclComm_t, cudaStream_t) -> Status;
    }
}

impl Nccl {
    /// The first copy on the library path, in a toolkit or among Python's packages. It is never closed.
    pub fn find() -> Result<&'static Self> {
        static FOUND: LazyLock<Option<Nccl>> = LazyLock::new(|| {
            // A name in the empty folder is left to the loader.
            let mut folders = [PathBuf::new()].into_iter().chain(install_paths::holding("nccl"));
            folders.find_map(|folder| {
                Nccl::load(Box::leak(Box::new(open(&folder.join("libnccl.so.2")).ok()?))).ok()
            })
        });
        FOUND.as_ref().ok_or_else(|| {
            Error::Cuda(
                "NCCL (libnccl.so.2) was not found, and processes need it to share tensors on GPUs: install NVIDIA's \
                 package or pip's `nvidia-nccl-*` wheel"
                    .into(),
            )
        })
    }

    pub fn checked(&self, doing: &str, status: Status) -> Result<()> {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: NCCL returns a static string for every status.
        let cause = unsafe { CStr::from_ptr((self.ncclGetErrorString)(status)) }.to_string_lossy();
        Err(Error::Cuda(format!("NCCL failed in {doing}: {cause}")))
    }
}
