//! A range that any number of threads take in pieces.
//!
//! Each thread starts on a part of its own, and then helps with the others. So the next kernel usually gives a thread
//! the data that is still in its cache.

use std::any::Any;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::Relaxed;

use crate::sync::{AtomicUsize, Mutex, lock};
use crate::{Error, Result};

/// Pieces shrink as the work runs out, down to this fraction of a thread's share. Long ones read memory in order,
/// and short ones let the threads finish together.
const SMALLEST_PIECE: usize = 16;

/// More threads than this share parts.
const MOST_PARTS: usize = 16;

pub(crate) type Task<'a> = &'a (dyn Fn(Range<usize>) -> Result<()> + Sync);

pub(crate) struct Job<'a> {
    task: Task<'a>,
    count: usize,
    threads: usize,
    /// The first unit of each part that nobody has taken.
    next: [AtomicUsize; MOST_PARTS],
    failure: Mutex<Option<(usize, Error)>>,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl<'a> Job<'a> {
    /// `task` over `0..count`, in pieces that suit this many threads.
    pub(crate) fn new(task: Task<'a>, count: usize, threads: usize) -> Self {
        let next = std::array::from_fn(|part| start_of(part, count, threads).into());
        Self { task, count, threads, next, failure: None.into(), panic: None.into() }
    }

    /// Takes pieces until none is left, first from the part of the thread with this number. It never unwinds.
    pub(crate) fn work(&self, thread: usize) {
        let parts = self.threads.min(MOST_PARTS);
        (thread..thread + parts).for_each(|part| self.work_on(part % parts));
    }

    fn work_on(&self, part: usize) {
        let (last, least) =
            (start_of(part + 1, self.count, self.threads), self.count / SMALLEST_PIECE / self.threads);
        let end = |start: usize| last.min(start + ((last - start) / 2).max(least).max(1));
        while let Ok(start) =
            self.next[part].fetch_update(Relaxed, Relaxed, |start| (start < last).then(|| end(start)))
        {
            match catch_unwind(AssertUnwindSafe(|| (self.task)(start..end(start)))) {
                Ok(Ok(())) => {}
                Ok(Err(error)) => {
                    let mut failure = lock(&self.failure);
                    if failure.as_ref().is_none_or(|(earliest, _)| start < *earliest) {
                        *failure = Some((start, error));
                    }
                }
                Err(payload) => *lock(&self.panic) = Some(payload),
            }
        }
    }

    /// Passes on a piece's panic, or else the failure of the earliest piece that failed.
    pub(crate) fn finish(self) -> Result<()> {
        if let Some(payload) = lock(&self.panic).take() {
            resume_unwind(payload);
        }
        lock(&self.failure).take().map_or(Ok(()), |(_, error)| Err(error))
    }
}

fn start_of(part: usize, count: usize, threads: usize) -> usize {
    let parts = threads.min(MOST_PARTS);
    count.div_ceil(parts).saturating_mul(part).min(count)
}
