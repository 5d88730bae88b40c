//! The calls to MPI that move data. The `mpi` crate ties a request to a scope, which a backward pass has none of, so these
//! use its bindings. MPI's own handler ends the job if a call fails.

use std::ffi::c_int;
use std::ptr::null_mut;

use mpi::ffi;
use mpi::raw::AsRaw;
use mpi::topology::{Communicator, SimpleCommunicator};

use crate::error::ensure;
use crate::{Array, DType, Result};

/// A collective that was started, with the memory that MPI uses until it is done.
pub(super) struct Request<T> {
    handle: ffi::MPI_Request,
    /// What this process sends, and where the result goes.
    memory: Option<[T; 2]>,
}

impl<T> Request<T> {
    /// A request that has nothing left to do.
    pub fn done(memory: [T; 2]) -> Self {
        // SAFETY: a constant of the library.
        Self { handle: unsafe { ffi::RSMPI_REQUEST_NULL }, memory: Some(memory) }
    }

    pub fn is_done(&mut self) -> bool {
        let mut flag = 0;
        // SAFETY: the handle is a request or null, and MPI writes it and one local.
        unsafe { ffi::MPI_Test(&mut self.handle, &mut flag, ffi::RSMPI_STATUS_IGNORE) };
        flag != 0
    }

    /// The result, once the request is done.
    pub fn take(&mut self) -> Option<T> {
        if self.is_done() { self.memory.take().map(|[_, result]| result) } else { None }
    }
}

impl<T> Drop for Request<T> {
    /// A collective cannot be cancelled, so one that is given up keeps its memory for good.
    fn drop(&mut self) {
        if !self.is_done() {
            std::mem::forget(self.memory.take());
        }
    }
}

/// Starts to collect each process's bytes, of which all give as many.
pub(super) fn share(within: &SimpleCommunicator, own: &[u8]) -> Request<Vec<u8>> {
    let mut all = vec![0; own.len() * within.size() as usize];
    let own = own.to_vec();
    let (from, to, len) = (own.as_ptr().cast(), all.as_mut_ptr().cast(), own.len() as c_int);
    let mut request = Request::done([own, all]);
    // SAFETY: the result has room for every process's bytes, and the request keeps both buffers.
    unsafe {
        let byte = ffi::RSMPI_UINT8_T;
        ffi::MPI_Iallgather(from, len, byte, to, len, byte, within.as_raw(), &mut request.handle);
    }
    request
}

fn as_count(count: usize) -> Result<c_int> {
    ensure!(c_int::try_from(count).is_ok(), "MPI moves fewer than 2^31 elements at once, not {count}");
    Ok(count as c_int)
}

/// Starts to add up the processes' arrays on the CPU. With `waits`, the request is done at once.
///
/// # Safety
///
/// The array is contiguous, and every process gives one of the same size and type.
pub(super) unsafe fn sum(within: &SimpleCommunicator, terms: Array, waits: bool) -> Result<Request<Array>> {
    let (count, dtype) = (as_count(terms.layout().count())?, terms.dtype());
    let total = Array::allocate(terms.dims(), dtype, terms.place())?;
    let (from, to) = (terms.first().cast(), total.first().cast());
    let mut request = Request::done([terms, total]);
    // SAFETY: the caller vouches for the terms, the total has their size, and the request keeps both.
    unsafe {
        let kind = match dtype {
            DType::F32 => ffi::RSMPI_FLOAT,
            DType::F64 => ffi::RSMPI_DOUBLE,
            DType::I32 => ffi::RSMPI_INT32_T,
            _ => ffi::RSMPI_INT64_T,
        };
        let (add, within) = (ffi::RSMPI_SUM, within.as_raw());
        match (count, waits) {
            (0, _) => 0,
            (_, true) => ffi::MPI_Allreduce(from, to, count, kind, add, within),
            (_, false) => ffi::MPI_Iallreduce(from, to, count, kind, add, within, &mut request.handle),
        };
    }
    Ok(request)
}

/// Fills an array on the CPU with the processes' parts, of `counts` elements each.
///
/// # Safety
///
/// Both are contiguous and of one type, the counts are those of the parts and fill `whole`, and all processes agree on them.
pub(super) unsafe fn gather(
    within: &SimpleCommunicator,
    part: &Array,
    whole: &mut Array,
    counts: &[usize],
) -> Result<()> {
    if as_count(whole.layout().count())? == 0 {
        return Ok(());
    }
    let counts = Vec::from_iter(counts.iter().map(|&count| count as c_int));
    let starts =
        Vec::from_iter(counts.iter().scan(0, |end, count| Some(std::mem::replace(end, *end + count))));
    let own = counts[within.rank() as usize];
    // An empty array has no memory, and MPI takes some addresses for its own marks.
    let from = if own == 0 { null_mut() } else { part.first().cast() };
    // SAFETY: the caller vouches for the buffers.
    unsafe {
        let kind = match part.dtype().size() {
            1 => ffi::RSMPI_UINT8_T,
            2 => ffi::RSMPI_UINT16_T,
            4 => ffi::RSMPI_UINT32_T,
            _ => ffi::RSMPI_UINT64_T,
        };
        let to = whole.first().cast();
        ffi::MPI_Allgatherv(from, own, kind, to, counts.as_ptr(), starts.as_ptr(), kind, within.as_raw());
    }
    Ok(())
}
