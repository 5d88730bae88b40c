//! Memory that the driver allocates: on a device, or page-locked on the host.

use std::ffi::c_void;
use std::ptr::{NonNull, null_mut, without_provenance_mut};
use std::sync::Mutex;
use std::sync::atomic::Ordering;

use cudarc::driver::sys::{self, CUresult};

use super::deferred_errors::Moment;
use super::driver::api::{Handle, checked};
use super::gpu::Gpu;
use crate::storage::{Header, Owner, Storage};
use crate::sync::lock;
use crate::{Array, Error, Place, Result};

/// Locking pages takes milliseconds, so freed blocks are kept, up to this many bytes.
const SPARE_LIMIT: usize = 1 << 30;

static SPARE_BLOCKS: Mutex<Vec<(Handle<c_void>, usize)>> = Mutex::new(Vec::new());

/// Frees an allocation when it is dropped.
pub(crate) struct Memory {
    gpu: &'static Gpu,
    /// Null if there are no bytes, which the driver refuses to allocate.
    start: Handle<c_void>,
    bytes: usize,
    place: Place,
    /// When it was allocated, or last written in place.
    written: Moment,
}

impl Memory {
    /// Lets this thread hear of the failed checks that may have affected the contents.
    pub(crate) fn note_use(&self) {
        self.written.note_use(self.gpu.ordinal);
    }

    /// Lets later users hear of this thread's failed checks, which may affect what it is about to write.
    pub(crate) fn note_write(&mut self) {
        self.note_use();
        self.written = Moment::now().or(self.written);
    }

    fn into_storage(self) -> Storage {
        let start = NonNull::new(self.start.0.cast()).unwrap_or(NonNull::<u64>::dangling().cast());
        Storage::new(Header::new(start, self.bytes, self.place, Owner::Cuda { memory: self }))
    }

    fn free_on_device(&self) -> Result<()> {
        self.gpu.live_bytes.fetch_sub(self.bytes, Ordering::Relaxed);
        let (gpu, address) = (self.gpu, self.start.0.addr() as u64);
        let unwanted =
            if gpu.reuses_memory { lock(&gpu.spare).give(address, self.bytes) } else { vec![address] };
        gpu.free(unwanted)
    }

    fn free_on_host(&self) -> Result<()> {
        let capacity = host_capacity(self.bytes);
        let mut spare = lock(&SPARE_BLOCKS);
        if spare.iter().map(|block| block.1).sum::<usize>() + capacity <= SPARE_LIMIT {
            spare.push((Handle(self.start.0), capacity));
            return Ok(());
        }
        // SAFETY: no handle is left, and an upload keeps one until it has finished.
        self.gpu.call("freeing", |_| unsafe { sys::cuMemFreeHost(self.start.0) })
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if self.bytes > 0 {
            // A free fails only on a device that has already failed, which its next call reports.
            let _ = if self.place == Place::Cpu { self.free_on_host() } else { self.free_on_device() };
        }
    }
}

/// The bytes that the elements of a contiguous array take up.
pub(super) fn bytes_of(array: &Array) -> usize {
    array.layout().count() * array.dtype().size()
}

fn allocated(status: CUresult, bytes: usize, place: Place) -> Result<()> {
    match status {
        CUresult::CUDA_ERROR_OUT_OF_MEMORY => Err(Error::OutOfMemory { bytes, place }),
        _ => checked("allocating", status),
    }
}

impl Gpu {
    fn free(&self, addresses: Vec<u64>) -> Result<()> {
        addresses.into_iter().try_for_each(|address| {
            // SAFETY: no handle is left, and the stream frees the memory only after the work queued on it.
            self.call("freeing", |stream| unsafe { sys::cuMemFreeAsync(address, stream) })
        })
    }

    /// Spare blocks, queued frees and the pool's idle blocks all hold memory that nothing needs.
    #[cold]
    fn release_idle_memory(&self) -> Result<()> {
        let spare = lock(&self.spare).take_all();
        self.free(spare)?;
        self.synchronize()?;
        self.context.trim_pool()
    }

    /// Runs something that may need device memory, and if it fails, runs it again with all the room there is.
    /// Any failure counts, since cuBLAS has several words for a full device.
    pub(super) fn with_room<T>(&self, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        attempt().or_else(|error| self.release_idle_memory().map_or(Err(error), |()| attempt()))
    }

    fn ask_driver(&self, stream: sys::CUstream, bytes: usize) -> Result<u64> {
        self.with_room(|| {
            self.context.bind()?;
            let mut address = 0;
            // SAFETY: the stream is this device's, and the driver writes one local.
            let status = unsafe { sys::cuMemAllocAsync(&mut address, bytes, stream) };
            allocated(status, bytes, Place::Cuda(self.ordinal)).map(|()| address)
        })
    }

    /// Device memory that work queued on `stream` from now on may use.
    pub(super) fn allocate_on(&'static self, stream: sys::CUstream, bytes: usize) -> Result<Storage> {
        // Another stream could overtake the kernels that still use a spare block.
        let spare = if stream == self.context.stream.0 { lock(&self.spare).take(bytes) } else { None };
        let address = match spare {
            Some(address) => address,
            None if bytes == 0 => 0,
            None => self.ask_driver(stream, bytes)?,
        };
        self.live_bytes.fetch_add(bytes, Ordering::Relaxed);
        let start = Handle(without_provenance_mut(address as usize));
        Ok(Memory { gpu: self, start, bytes, place: Place::Cuda(self.ordinal), written: Moment::now() }
            .into_storage())
    }
}

pub(crate) fn allocate(bytes: usize, ordinal: u32) -> Result<Storage> {
    let gpu = Gpu::get(ordinal)?;
    gpu.allocate_on(gpu.context.stream.0, bytes)
}

/// One of eight sizes between each power of two and the next, so that similar requests share blocks.
fn host_capacity(bytes: usize) -> usize {
    bytes.next_multiple_of((bytes.next_power_of_two() / 16).max(4096))
}

/// Host memory that any device can read while the host goes on.
pub(crate) fn allocate_page_locked(bytes: usize, ordinal: u32) -> Result<Storage> {
    let gpu = Gpu::get(ordinal)?;
    isize::try_from(bytes).map_err(|_| Error::TooLarge)?;
    gpu.uploads.release_finished(&gpu.context)?;
    let (capacity, mut start) = (host_capacity(bytes), null_mut());
    let mut spare = lock(&SPARE_BLOCKS);
    if let Some(at) = spare.iter().position(|block| block.1 == capacity) {
        start = spare.swap_remove(at).0.0;
    } else if bytes > 0 {
        gpu.context.bind()?;
        // SAFETY: the driver writes one local, and then the block is this function's to fill.
        unsafe {
            allocated(
                sys::cuMemHostAlloc(&mut start, capacity, sys::CU_MEMHOSTALLOC_PORTABLE),
                bytes,
                Place::Cpu,
            )?;
            start.write_bytes(0, capacity);
        }
    }
    drop(spare);
    Ok(Memory { gpu, start: Handle(start), bytes, place: Place::Cpu, written: Moment::now() }.into_storage())
}
