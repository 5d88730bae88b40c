//! A range that any number of threads take in pieces.

use std::any::Any;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::Relaxed;

use crate::sync::{AtomicUsize, Mutex, lock};
use crate::{Error, Result};

/// Pieces shrink as the work runs out, down to this fraction of a thread's share. Long ones read memory in order,
/// and short ones let the threads finish together.
const SMALLEST_PIECE: usize = 32;

pub(crate) type Task<'a> = &'a (dyn Fn(Range<usize>) -> Result<()> + Sync);

pub(crate) struct Job<'a> {
    task: Task<'a>,
    count: usize,
    threads: usize,
    next: AtomicUsize,
    failure: Mutex<Option<(usize, Error)>>,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl<'a> Job<'a> {
    /// `task` over `0..count`, in pieces that suit this many threads.
    pub(crate) fn new(task: Task<'a>, count: usize, threads: usize) -> Self {
        Self { task, count, threads, next: 0.into(), failure: None.into(), panic: None.into() }
    }

    /// Takes pieces until none is left. It never unwinds.
    pub(crate) fn work(&self) {
        let end = |start: usize| {
            let piece = ((self.count - start) / 2).max(self.count / SMALLEST_PIECE).div_ceil(self.threads);
            self.count.min(start + piece.max(1))
        };
        while let Ok(start) =
            self.next.fetch_update(Relaxed, Relaxed, |start| (start < self.count).then(|| end(start)))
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
