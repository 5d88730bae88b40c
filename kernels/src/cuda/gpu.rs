//! The open devices, each with all that is kept for it, and calls of the driver in the order of its stream.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, OnceLock};

use cudarc::driver::sys::{self, CUresult};

use super::check_slots::Slots;
use super::driver::api::{Handle, checked};
use super::driver::context::{Context, count_devices};
use super::driver::queue::Queue;
use super::driver::uploads::Uploads;
use super::kernel::Kernel;
use crate::plan::cuda::Spare;
use crate::sync::lock;
use crate::{Error, Place, Result};

/// An open device. It stays open until the process ends.
pub(super) struct Gpu {
    pub ordinal: u32,
    pub context: Context,
    /// The devices that have been given access to the pool, or cannot have it.
    pub peers: Mutex<Vec<u32>>,
    pub functions: Mutex<HashMap<Kernel, Handle<sys::CUfunc_st>>>,
    pub uploads: Uploads,
    pub slots: Mutex<Slots>,
    pub queue: Queue,
    pub spare: Mutex<Spare>,
    /// Off for a memory checker, which sees only the allocations that reach the driver.
    pub reuses_memory: bool,
    pub live_bytes: AtomicUsize,
    pub tf32: AtomicBool,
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
        Ok(Self {
            ordinal,
            context: Context::open(ordinal)?,
            peers: Mutex::default(),
            functions: Mutex::default(),
            uploads: Uploads::default(),
            slots: Mutex::default(),
            queue: Queue::default(),
            spare: Mutex::default(),
            reuses_memory: std::env::var_os("SHAPEWISE_CUDA_NO_REUSE").is_none_or(|value| value.is_empty()),
            live_bytes: AtomicUsize::new(0),
            tf32: AtomicBool::new(false),
        })
    }

    /// Makes one driver call, which is given the device's stream, after all earlier work.
    pub fn call(&self, doing: &str, call: impl FnOnce(sys::CUstream) -> CUresult) -> Result<()> {
        self.queue.start_held(&self.context)?;
        self.context.bind()?;
        checked(doing, call(self.context.stream.0))
    }

    /// Waits for all queued work. Deferred checks stay pending.
    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is never destroyed.
        self.call("queued work", |stream| unsafe { sys::cuStreamSynchronize(stream) })?;
        self.uploads.release_finished(&self.context)
    }
}

pub(crate) fn count() -> usize {
    slots().map_or(0, <[_]>::len)
}
