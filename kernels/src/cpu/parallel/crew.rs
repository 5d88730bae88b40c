//! Lends a closure on one thread's stack to helpers on other threads.
//!
//! The leader waits only for helpers that are at work, never for one that has yet to start. So it needs no other
//! thread to be free, and has no reason to run anything else while it waits.

use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::sync::{AtomicPtr, AtomicU64, spin_loop, yield_now};

// The units of the three counts in `Crew::counts`. Each has room for more threads than rayon can start.
const WORKING: u64 = 1;
const IDLE: u64 = 1 << 20;
const SEAT: u64 = 1 << 40;

type Work<'a> = &'a (dyn Fn() + Sync);

/// The helpers of one leader at a time.
#[derive(Default)]
pub(crate) struct Crew {
    /// The [`Work`] on offer, or null. Whoever sets it is the leader until it clears it.
    offer: AtomicPtr<()>,
    /// The helpers at work, the idle ones (queued or lingering), and the free seats. They share a word, so that no
    /// helper can leave unseen just as a leader counts on it.
    counts: AtomicU64,
}

impl Crew {
    /// Runs `work` on this thread, and on up to `seats` helpers that come before it returns here.
    ///
    /// Each call of `recruit` must arrange for one helper, which may come at any later time. Helpers that earlier
    /// leaders recruited count too, so no more than `seats` are ever queued.
    pub(crate) fn lead(&self, work: Work<'_>, seats: usize, recruit: impl Fn()) {
        let address = ptr::from_ref::<Work<'_>>(&work).cast_mut().cast();
        if self.offer.compare_exchange(ptr::null_mut(), address, Acquire, Relaxed).is_err() {
            // Another leader has the helpers, so the cores are busy already.
            return work();
        }
        let _offer = Offer(self);
        let seats = seats as u64;
        let open = |counts: u64| Some(seats * SEAT + seats.max(counts / IDLE) * IDLE);
        let (Ok(before) | Err(before)) = self.counts.fetch_update(Release, Relaxed, open);
        (before / IDLE..seats).for_each(|_| recruit());
        work();
    }

    /// A helper works if a seat is free, and says whether one was. It stays in the crew.
    pub(crate) fn help_and_stay(&self) -> bool {
        self.help(true)
    }

    /// A helper's last call. It works if a seat is free.
    pub(crate) fn help_and_leave(&self) {
        self.help(false);
    }

    fn help(&self, stays: bool) -> bool {
        let sit = |counts: u64| match counts {
            SEAT.. => Some(counts - SEAT - IDLE + WORKING),
            _ => (!stays).then(|| counts - IDLE),
        };
        let is_seated = self.counts.fetch_update(Acquire, Relaxed, sit).is_ok_and(|counts| counts >= SEAT);
        if is_seated {
            // SAFETY: the leader offered the work before the seats, and keeps it alive while a helper is at work.
            let work = unsafe { *self.offer.load(Relaxed).cast::<Work<'_>>() };
            work();
            let idle = if stays { IDLE } else { 0 };
            self.counts.fetch_add(idle.wrapping_sub(WORKING), Release);
        }
        is_seated
    }
}

/// Withdraws the offer when it is dropped, once no helper is at work on it.
struct Offer<'a>(&'a Crew);

impl Drop for Offer<'_> {
    fn drop(&mut self) {
        let Crew { offer, counts } = self.0;
        counts.fetch_and(SEAT - 1, Relaxed);
        while !spin_until(|| counts.load(Acquire).is_multiple_of(IDLE)) {}
        offer.store(ptr::null_mut(), Release);
    }
}

/// Polls for a few microseconds, then gives up, and lets any thread that is waiting for this core run.
pub(crate) fn spin_until(ready: impl Fn() -> bool) -> bool {
    for _ in 0..128 {
        if ready() {
            return true;
        }
        spin_loop();
    }
    yield_now();
    false
}
