//! Lends a slot to each check of indices, and brings its verdict back to the host.
//!
//! The slots in use are copied back with the next read, in the same wait.

use cudarc::driver::sys;

use super::check_slots::{SLOT_BYTES, SLOTS, WORDS, bad_index};
use super::deferred_errors::{self, Blame, Policy};
use super::download::landing;
use super::gpu::Gpu;
use crate::plan::cuda::Argument;
use crate::sync::lock;
use crate::{Array, DType, Error, Listener, Place, Result, warn};

/// The use of one slot. As an argument it is the slot's address, whose first word is all ones unless an index was
/// bad. It must be kept until every kernel that takes it has been launched.
pub(crate) struct Check {
    gpu: &'static Gpu,
    slot: usize,
    address: u64,
    policy: Policy,
    listener: Option<Listener>,
}

/// A check whose failure `listener` hears of, at the next wait of any thread.
pub(crate) fn listened_check(place: Place, listener: Listener) -> Result<Check> {
    let mut check = Check::new(place)?;
    check.listener = Some(listener);
    Ok(check)
}

impl Argument for Check {
    fn pack(&self, words: &mut Vec<u64>) {
        words.push(self.address);
    }
}

impl Check {
    pub fn new(place: Place) -> Result<Self> {
        let gpu = Gpu::at(place)?;
        loop {
            let mut slots = lock(&gpu.slots);
            if slots.start == 0 {
                slots.start = gpu.allocate_slots()?;
            }
            if let Some(slot) = slots.take() {
                let address = slots.address(slot);
                return Ok(Self { gpu, slot, address, policy: Policy::current(), listener: None });
            }
            drop(slots);
            gpu.settle_after(|| Ok(()))?;
        }
    }

    /// To be called once the kernel that checks is launched. Unless checks are deferred, it waits for the verdict.
    pub fn conclude(&self, len: usize) -> Result<()> {
        let Policy::Wait = self.policy else { return Ok(()) };
        let words = self.gpu.landing_for_slots(1)?;
        // SAFETY: the slot is this large, and the array lives until the wait is over.
        let queued = unsafe { self.gpu.queue_download(&words, self.address) };
        queued.and(self.gpu.synchronize())?;
        bad_index(words_of(&words)).map_or(Ok(()), |index| Err(Error::IndexOutOfRange { index, len }))
    }
}

impl Drop for Check {
    fn drop(&mut self) {
        let blame = match std::mem::take(&mut self.policy) {
            Policy::Defer(blame) => Some(blame),
            Policy::Wait | Policy::Ignore => None,
        };
        lock(&self.gpu.slots).queued.push_back((self.slot, blame, self.listener.take()));
    }
}

fn words_of(array: &Array) -> &[i64] {
    array.as_slice().expect("slots land in a row-major array on the host")
}

impl Gpu {
    fn allocate_slots(&self) -> Result<u64> {
        let mut start = 0;
        self.with_room(|| {
            // SAFETY: the driver writes one local.
            self.call("allocating", |stream| unsafe {
                sys::cuMemAllocAsync(&mut start, SLOTS * SLOT_BYTES, stream)
            })
        })?;
        self.clear_slots(start, SLOTS).map(|()| start)
    }

    fn clear_slots(&self, first: u64, count: usize) -> Result<()> {
        // SAFETY: the callers name slots that exist, and that no later kernel has been given.
        self.call("filling", |stream| unsafe {
            sys::cuMemsetD8Async(first, u8::MAX, count * SLOT_BYTES, stream)
        })
    }

    fn landing_for_slots(&self, count: usize) -> Result<Array> {
        landing(&[count, WORDS], DType::I64, self)
    }

    /// Lets `queue` add work, waits for all work, and files the outcome of every check that came before.
    fn settle_after(&self, queue: impl FnOnce() -> Result<()>) -> Result<()> {
        let slots = lock(&self.slots);
        let (start, end) = (slots.start, slots.settled + slots.queued.len());
        let highest = slots.queued.iter().map(|check| check.0).max();
        drop(slots);
        let words = highest.map(|slot| self.landing_for_slots(slot + 1)).transpose()?;
        // SAFETY: there are this many slots, and the array lives until the wait is over.
        let queued = words.as_ref().map_or(Ok(()), |words| unsafe { self.queue_download(words, start) });
        queued.and_then(|()| queue()).and(self.synchronize())?;

        let Some(words) = words else { return Ok(()) };
        // Another thread may have settled some of them meanwhile, and their slots may be in use again.
        let mut slots = lock(&self.slots);
        let mut warnings = Vec::new();
        while slots.settled < end {
            let (slot, blame, listener) = slots.queued.pop_front().expect("it is not yet settled");
            slots.settled += 1;
            if let Some(index) = bad_index(&words_of(&words)[slot * WORDS..]) {
                if let Some(blame) = blame {
                    blame.fail(index);
                }
                warnings.extend(listener.and_then(|hear| hear(index as usize)));
                self.clear_slots(slots.address(slot), 1)?;
            }
            slots.free.insert(slot);
        }
        // A thread that prints a tensor takes the two locks in the other order.
        drop(slots);
        warnings.iter().for_each(|warning| warn(warning));
        Ok(())
    }

    /// Lets `queue` add work, waits for all work, and returns any deferred failure that concerns this thread.
    pub(super) fn finish_after(&self, queue: impl FnOnce() -> Result<()>) -> Result<()> {
        self.settle_after(queue)?;
        // What is read here may have been computed on another GPU.
        if !lock(&self.peers).is_empty() {
            for other in Self::opened().filter(|other| other.has_checks_for_this_thread()) {
                other.settle_after(|| Ok(()))?;
            }
        }
        deferred_errors::report(self.ordinal)
    }

    fn has_checks_for_this_thread(&self) -> bool {
        lock(&self.slots).queued.iter().flat_map(|check| &check.1).any(Blame::concerns_this_thread)
    }
}
