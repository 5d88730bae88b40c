//! Copies between the host and a device, and between devices.

use std::ptr::null_mut;

use cudarc::driver::sys::{self, CUresult};

use super::gpu::{Gpu, Handle, checked, lock};
use super::kernel::File;
use super::launch::address;
use super::memory::allocate_page_locked;
use crate::plan::cuda::{Argument, Grid};
use crate::{Array, DType, Place, Result};

/// A host that is this many uploads ahead waits, so that page-locked memory cannot pile up.
const MAX_UPLOADS: usize = 16;
/// Up to this many bytes go through page-locked memory, since one more copy on the host costs less than a wait.
const MAX_STAGED: usize = 1 << 20;

/// Bytes that travel as a kernel's argument: `Parcel` in `deposit.cu`.
struct Parcel<'a>(&'a [u8]);

impl Parcel<'_> {
    /// All of a kernel's arguments must fit in 4 KiB.
    const CAPACITY: usize = 4000;
}

impl Argument for Parcel<'_> {
    fn pack(&self, words: &mut Vec<u64>) {
        let end = words.len() + Self::CAPACITY / 8;
        words.reserve(Self::CAPACITY / 8);
        words.extend(self.0.chunks(8).map(|chunk| {
            let mut word = [0; 8];
            word[..chunk.len()].copy_from_slice(chunk);
            u64::from_ne_bytes(word)
        }));
        words.resize(end, 0);
    }
}

/// A point in a stream's queue.
struct Event(Handle<sys::CUevent_st>);

impl Event {
    /// The point that the main stream of `gpu`, or this other one, has now been filled to.
    fn record(gpu: &Gpu, other: Option<sys::CUstream>) -> Result<Self> {
        let (mut event, flags) = (null_mut(), sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32);
        // SAFETY: the driver writes one local.
        gpu.call("creating an event", |_| unsafe { sys::cuEventCreate(&mut event, flags) })?;
        let event = Self(Handle(event));
        // SAFETY: the event and the stream are alive, and of one context.
        gpu.call("recording an event", |main| unsafe {
            sys::cuEventRecord(event.0.0, other.unwrap_or(main))
        })?;
        Ok(event)
    }

    /// Holds back what is queued on `gpu` from now on, until this point is reached.
    fn precede(&self, gpu: &Gpu) -> Result<()> {
        // SAFETY: the event is alive, and the wait outlasts it harmlessly.
        gpu.call("ordering streams", |stream| unsafe { sys::cuStreamWaitEvent(stream, self.0.0, 0) })
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: nothing else holds the handle.
        unsafe { sys::cuEventDestroy_v2(self.0.0) };
    }
}

/// A copy from page-locked memory that may still be running. Since it holds a share of its source, the
/// source is not freed meanwhile, and a write to it goes to a copy.
pub(super) struct Upload {
    done: Event,
    _source: Array,
}

impl Gpu {
    pub(super) fn release_finished_uploads(&self) -> Result<()> {
        let mut uploads = lock(&self.uploads);
        while let Some(oldest) = uploads.front() {
            self.bind()?;
            let (event, must_wait) = (oldest.done.0.0, uploads.len() >= MAX_UPLOADS);
            // SAFETY: the event is alive.
            match unsafe { if must_wait { sys::cuEventSynchronize(event) } else { sys::cuEventQuery(event) } }
            {
                CUresult::CUDA_ERROR_NOT_READY => break,
                status => checked("uploading", status)?,
            }
            uploads.pop_front();
        }
        Ok(())
    }
}

pub(super) fn bytes_of(array: &Array) -> usize {
    array.layout().count() * array.dtype().size()
}

/// A row-major copy of `x` at another place.
pub(crate) fn transfer(x: &Array, place: Place) -> Result<Array> {
    place.check()?;
    if x.layout().count() == 0 {
        return Array::allocate(x.dims(), x.dtype(), place);
    }
    let x = if x.layout().is_contiguous() { x.clone() } else { x.copy()? };
    if x.place() == Place::Cpu && bytes_of(&x) > Parcel::CAPACITY {
        let staged = (bytes_of(&x) <= MAX_STAGED).then(|| x.staged_for(place).ok()).flatten();
        return upload(staged.unwrap_or(x), Gpu::at(place)?);
    }
    Array::allocate(x.dims(), x.dtype(), place)?.filled_by(|out| match (x.as_bytes(), place) {
        (Some(bytes), _) => deposit(out, bytes),
        (None, Place::Cpu) => download(out, &x),
        (None, Place::Cuda(_)) => copy_between_devices(out, &x),
    })
}

fn deposit(out: &mut Array, bytes: &[u8]) -> Result<()> {
    let (kernel, count) = (File::Deposit.of(DType::U8), bytes.len());
    // SAFETY: `out` is contiguous and holds this many bytes, which fit in a parcel.
    unsafe { kernel.launch(out.place(), Grid::flat(count), &[out, &count, &Parcel(bytes)]) }
}

/// Uploads have a stream of their own: on the kernels' stream, one from pageable memory may wait for them all.
fn upload(x: Array, gpu: &'static Gpu) -> Result<Array> {
    gpu.release_finished_uploads()?;
    let stream = gpu.upload_stream.0;
    let out = Array::allocate_with(x.dims(), x.dtype(), |bytes| gpu.allocate_on(stream, bytes))?;
    // SAFETY: both are contiguous and of one size. Either this function waits for the copy, or an `Upload`
    // keeps `x` unchanged until it is done, and the stream that uses and frees `out` waits for it.
    gpu.call("uploading", |_| unsafe {
        sys::cuMemcpyHtoDAsync_v2(address(&out), x.first().cast(), bytes_of(&x), stream)
    })?;
    let ordered = if x.is_page_locked() {
        Event::record(gpu, Some(stream)).and_then(|done| {
            done.precede(gpu)?;
            lock(&gpu.uploads).push_back(Upload { done, _source: x.clone() });
            Ok(())
        })
    } else {
        // The driver does not promise to have read pageable memory when the call returns.
        // SAFETY: the stream is never destroyed.
        checked("uploading", unsafe { sys::cuStreamSynchronize(stream) })
    };
    if let Err(error) = ordered {
        // Nothing can tell when the copy ends, so neither buffer may be reused.
        std::mem::forget((x, out));
        return Err(error);
    }
    Ok(out)
}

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

fn download(out: &mut Array, x: &Array) -> Result<()> {
    let gpu = Gpu::at(x.place())?;
    let staged = (bytes_of(x) <= MAX_STAGED).then(|| landing(x.dims(), x.dtype(), gpu)).transpose()?;
    // SAFETY: all are contiguous and of one size, and the target stays borrowed until the wait is over.
    gpu.finish_after(|| unsafe { gpu.queue_download(staged.as_ref().unwrap_or(out), address(x)) })?;
    staged.map_or(Ok(()), |staged| crate::cpu::copy(out, &staged))
}

fn copy_between_devices(out: &mut Array, x: &Array) -> Result<()> {
    let (from, to) = (Gpu::at(x.place())?, Gpu::at(out.place())?);
    from.admit(to)?;
    to.admit(from)?;
    Event::record(from, None)?.precede(to)?;
    // SAFETY: both are contiguous and of one size. The copy waits for the work that makes `x`, and work
    // that would change or free `x` waits for the copy.
    to.call("copying between devices", |stream| unsafe {
        sys::cuMemcpyPeerAsync(address(out), to.context.0, address(x), from.context.0, bytes_of(x), stream)
    })?;
    Event::record(to, None)?.precede(from)
}
