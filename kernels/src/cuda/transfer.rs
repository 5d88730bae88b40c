//! Copies between the host and a device, and between devices.

use std::ptr::null_mut;

use cudarc::driver::sys;

use super::download::landing;
use super::driver::api::{Handle, checked};
use super::driver::event::Event;
use super::gpu::Gpu;
use super::kernel::File;
use super::launch::address;
use super::memory::bytes_of;
use crate::plan::cuda::{Argument, Grid};
use crate::{Array, DType, Place, Result};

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
    gpu.uploads.release_finished(&gpu.context)?;
    let stream = gpu.context.upload_stream.0;
    let out = Array::allocate_with(x.dims(), x.dtype(), |bytes| gpu.allocate_on(stream, bytes))?;
    // SAFETY: both are contiguous and of one size. Either this function waits for the copy, or `uploads`
    // keeps `x` unchanged until it is done, and the stream that uses and frees `out` waits for it.
    gpu.call("uploading", |_| unsafe {
        sys::cuMemcpyHtoDAsync_v2(address(&out), x.first().cast(), bytes_of(&x), stream)
    })?;
    let ordered = if x.is_page_locked() {
        Event::record(gpu, Some(stream)).and_then(|done| {
            done.precede(gpu)?;
            gpu.uploads.push(done, x.clone());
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
        sys::cuMemcpyPeerAsync(
            address(out),
            to.context.handle.0,
            address(x),
            from.context.handle.0,
            bytes_of(x),
            stream,
        )
    })?;
    Event::record(to, None)?.precede(from)
}
