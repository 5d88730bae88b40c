//! A job of MPI processes. It starts at its first use, and ends with the program.

mod calls;
mod channel;
#[cfg(feature = "cuda")]
mod gpu;
mod job;

use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use mpi::environment::{is_finalized, is_initialized, threading_support};
use mpi::topology::{Communicator, SimpleCommunicator};
use mpi::{Threading, ffi};

use super::Groups;
use super::launcher::launched;
use crate::sync::lock;
use crate::{Array, Result, warn};
use channel::Patience;
use job::Job;

struct Started {
    world: [usize; 2],
    local_rank: usize,
    /// Whether MPI is ours to end. The program may have started it for itself.
    is_ours: bool,
    job: Mutex<Job>,
}

static STARTED: LazyLock<Option<Started>> =
    LazyLock::new(|| (launched().is_some() || is_initialized()).then(start));

fn patience() -> Patience {
    let Ok(text) = std::env::var("SHAPEWISE_TIMEOUT") else { return Patience(Duration::from_secs(600)) };
    let seconds = text.trim().parse().ok().filter(|&seconds| seconds > 0.0);
    let limit = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    Patience(
        limit.unwrap_or_else(|| {
            panic!("`SHAPEWISE_TIMEOUT` must be a positive number of seconds, not {text:?}")
        }),
    )
}

fn start() -> Started {
    let patience = patience();
    let is_ours = mpi::initialize_with_threading(Threading::Serialized).map(std::mem::forget).is_some();
    assert!(
        threading_support() >= Threading::Serialized,
        "MPI must be started with `Threading::Serialized` or more, since any thread may use a sharded tensor"
    );
    let all = SimpleCommunicator::world();
    let world @ [_, size] = [all.rank(), all.size()].map(|number| number as usize);
    if let Some(launched) = launched().filter(|&launched| is_ours && launched != size) {
        warn(&format!(
            "{launched} processes were launched, but MPI knows of {size}; the launcher must be that of the MPI which \
             the program was built with, and `srun` may need `--mpi=pmix`"
        ));
    }
    let (local_rank, job) = (all.split_shared(0).rank() as usize, Job::new(patience).into());
    // SAFETY: the function is never unloaded.
    unsafe { libc::atexit(end) };
    Started { world, local_rank, is_ours, job }
}

/// Runs as the program exits, also after a panic. If another process still needs this one, it ends the whole job.
extern "C" fn end() {
    let Some(started) = STARTED.as_ref().filter(|_| !is_finalized()) else { return };
    // Another thread that holds the lock is in a collective which it will never leave.
    let ended = started.job.try_lock().ok().filter(|job| job.failure.is_none()).map(|mut job| job.end());
    match ended {
        // SAFETY: no request is left, and nothing runs after this.
        Some(Ok(())) if started.is_ours => drop(unsafe { ffi::MPI_Finalize() }),
        Some(Ok(())) => {}
        failed => {
            let cause =
                failed.and_then(Result::err).map_or("a collective has failed".into(), |it| it.to_string());
            eprintln!("shapewise: process {} ends the job, since {cause}", started.world[0]);
            SimpleCommunicator::world().abort(1);
        }
    }
}

fn with_job<T>(f: impl FnOnce(&mut Job) -> Result<T>) -> Result<T> {
    let mut job = lock(&STARTED.as_ref().expect("a group of several processes has a job").job);
    if let Some(failure) = &job.failure {
        return Err(failure.clone());
    }
    f(&mut job).inspect_err(|failure| job.failure = Some(failure.clone()))
}

/// This process's rank, and the number of processes.
pub(super) fn world() -> [usize; 2] {
    STARTED.as_ref().map_or([0, 1], |started| started.world)
}

/// This process's number among those on its machine.
pub fn local_rank() -> usize {
    STARTED.as_ref().map_or(0, |started| started.local_rank)
}

pub(super) fn arrange() -> Result<()> {
    with_job(Job::arrange)
}

/// Lets the sums that are under way advance.
pub fn progress() -> Result<()> {
    with_job(Job::progress)
}

pub(super) fn exchange(groups: Groups, what: &str, value: u64) -> Result<Vec<u64>> {
    with_job(|job| job.exchange(groups, what, value))
}

pub(super) struct Ticket(u64);

pub(super) fn start_sum(groups: Groups, what: String, terms: Array) -> Result<Ticket> {
    with_job(|job| Ok(Ticket(job.start_sum(groups, what, terms))))
}

pub(super) fn wait(Ticket(ticket): Ticket, prompt: bool) -> Result<Array> {
    with_job(|job| job.wait(ticket, prompt))
}

pub(super) fn gather(
    groups: Groups,
    what: &str,
    part: &Array,
    mut whole: Array,
    counts: &[usize],
) -> Result<Array> {
    with_job(|job| job.gather(groups, what, part, &mut whole, counts)).map(|()| whole)
}
