//! Copies between the host and a device, and between devices.

use std::ptr::null_mut;

use cudarc::driver::sys::{self, CUresult};

use super::gpu::{Gpu, Handle, checked, lock};
use super::launch::address;
use crate::{Array, Place, Result};

/// A host that is this many uploads ahead waits, so that page-locked memory cannot pile up.
const MAX_UPLOADS: usize = 16;

/// A point in a stream's queue.
struct Event(Handle<sys::CUevent_st>);

impl Event {
    /// The point that `stream`, which belongs to `gpu`, has now been filled to.
    fn record(gpu: &Gpu, stream: sys::CUstream) -> Result<Self> {
        let (mut event, flags) = (null_mut(), sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32);
        // SAFETY: the driver writes one local.
        gpu.call("creating an event", |_| unsafe { sys::cuEventCreate(&mut event, flags) })?;
        let event = Self(Handle(event));
        // SAFETY: the event and the stream are alive, and of one context.
        checked("recording an event", unsafe { sys::cuEventRecord(event.0.0, stream) })?;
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
    if x.place() == Place::Cpu {
        return upload(x, Gpu::at(place)?);
    }
    Array::allocate(x.dims(), x.dtype(), place)?.filled_by(|out| match place {
        Place::Cpu => download(out, &x),
        Place::Cuda(_) => copy_between_devices(out, &x),
    })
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
        Event::record(gpu, stream).and_then(|done| {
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

fn download(out: &mut Array, x: &Array) -> Result<()> {
    let gpu = Gpu::at(x.place())?;
    // SAFETY: both are contiguous and of one size, and `out` stays borrowed until the copy is done.
    gpu.call("downloading", |stream| unsafe {
        sys::cuMemcpyDtoHAsync_v2(out.first().cast(), address(x), bytes_of(x), stream)
    })?;
    gpu.synchronize()
}

fn copy_between_devices(out: &mut Array, x: &Array) -> Result<()> {
    let (from, to) = (Gpu::at(x.place())?, Gpu::at(out.place())?);
    from.admit(to)?;
    to.admit(from)?;
    Event::record(from, from.stream.0)?.precede(to)?;
    // SAFETY: both are contiguous and of one size. The copy waits for the work that makes `x`, and work
    // that would change or free `x` waits for the copy.
    to.call("copying between devices", |stream| unsafe {
        sys::cuMemcpyPeerAsync(address(out), to.context.0, address(x), from.context.0, bytes_of(x), stream)
    })?;
    Event::record(to, to.stream.0)?.precede(from)
}
