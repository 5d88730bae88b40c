//! Shares work between the calling thread and rayon's.
//!
//! The caller works too, and rayon only runs its helpers. Nothing here may wait through rayon, as `join`, `scope` and
//! `install` do: a worker that waits so runs its pool's other tasks, and those would find the caller's locks held and
//! its thread-local state, such as `no_grad`, in force.

mod crew;
mod job;
#[cfg(test)]
#[path = "../../../tests/unit/parallel.rs"]
mod tests;

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use crate::Result;
use crate::sync::{AtomicUsize, Mutex, lock};
use crew::{Crew, spin_until};
use job::{Job, Task};

/// Work is counted in the time that adding two `f32` elements in cache takes, about 0.2 ns. Below this much,
/// some 25 µs, waking a second thread gains nothing.
pub(crate) const WORTH_SHARING: usize = 1 << 17;
/// Waking a worker takes longer than many kernels, so a helper of [`OUTSIDE`] waits this long for another job.
const LINGER: Duration = Duration::from_micros(300);
/// After this long it gives its worker back even so, since the user's own tasks may be waiting for that.
const LONGEST_STAY: Duration = Duration::from_millis(10);

/// The count given to [`set_threads`], or 0.
static LIMIT: AtomicUsize = AtomicUsize::new(0);
/// The pool of [`OUTSIDE`]'s helpers while there is a limit. Otherwise they run in rayon's global pool.
static POOL: Mutex<Option<ThreadPool>> = Mutex::new(None);
/// The crew that all callers outside rayon's pools share.
static OUTSIDE: LazyLock<Crew> = LazyLock::new(Crew::default);

thread_local! {
    /// The crew of a worker of any rayon pool. Its helpers run in that pool, and may outlive the worker's task.
    static OWN: Arc<Crew> = Arc::default();
}

/// Sets how many threads a kernel may use, the caller's included; 0 restores the default.
///
/// The default is the size of rayon's global pool. Inside another rayon pool, kernels use only that pool.
pub fn set_threads(count: usize) {
    let mut pool = lock(&POOL);
    let builder = ThreadPoolBuilder::new().thread_name(|index| format!("shapewise-{index}"));
    *pool = if count > 1 { builder.num_threads(count - 1).build().ok() } else { None };
    let helpers = pool.as_ref().map_or(0, ThreadPool::current_num_threads);
    LIMIT.store(count.min(helpers + 1), Relaxed);
}

/// How many threads a kernel called from this thread may use.
pub fn threads() -> usize {
    match LIMIT.load(Relaxed) {
        0 => rayon_core::current_num_threads(),
        limit if rayon_core::current_thread_index().is_some() => limit.min(rayon_core::current_num_threads()),
        limit => limit,
    }
}

/// How many threads [`split`] would use for this much work. It is a hint for cutting the work up.
#[inline]
pub(crate) fn threads_for(work: usize) -> usize {
    if work < WORTH_SHARING { 1 } else { threads().min(work / (WORTH_SHARING / 2)) }
}

/// Calls `task` on ranges that together cover `0..count`, in parallel if `work` in all is enough. Of several
/// failures, it returns that of the earliest range.
///
/// A task learns neither its thread nor how many there are, so the count may change at any moment.
#[inline]
pub(crate) fn split(
    count: usize,
    work: usize,
    task: impl Fn(Range<usize>) -> Result<()> + Sync,
) -> Result<()> {
    match if count > 1 { threads_for(work).min(count) } else { 1 } {
        1 => task(0..count),
        threads => share(count, threads, &task),
    }
}

fn share(count: usize, threads: usize, task: Task<'_>) -> Result<()> {
    let job = Job::new(task, count, threads);
    // The caller is thread 0, and its helpers count on in the order in which they come.
    let (caller, helpers) = (thread_mark(), AtomicUsize::new(1));
    let work = || job.work(if thread_mark() == caller { 0 } else { helpers.fetch_add(1, Relaxed) });
    if rayon_core::current_thread_index().is_none() {
        OUTSIDE.lead(&work, threads - 1, recruit_from_outside);
    } else if OWN.try_with(|crew| crew.lead(&work, threads - 1, || recruit_in_pool(crew))).is_err() {
        // A thread that is exiting has no crew left.
        work();
    }
    job.finish()
}

/// A number that no other living thread has.
fn thread_mark() -> usize {
    thread_local!(static MARK: u8 = const { 0 });
    MARK.with(|mark| std::ptr::from_ref(mark).addr())
}

/// The helper queues behind the user's tasks, and does not linger: the pool is the user's, and rayon keeps its idle
/// workers awake for a moment.
fn recruit_in_pool(crew: &Arc<Crew>) {
    let crew = Arc::clone(crew);
    rayon_core::spawn(move || crew.help_and_leave());
}

fn recruit_from_outside() {
    match &*lock(&POOL) {
        Some(pool) => pool.spawn(linger),
        None => rayon_core::spawn(linger),
    }
}

fn linger() {
    let (crew, arrival) = (&*OUTSIDE, Instant::now());
    let mut last_job = arrival;
    while last_job.elapsed() < LINGER && last_job - arrival < LONGEST_STAY {
        if spin_until(|| crew.help_and_stay()) {
            last_job = Instant::now();
        }
    }
    crew.help_and_leave();
}
