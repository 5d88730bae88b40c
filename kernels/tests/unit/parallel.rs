//! Tests of the private items of `src/cpu/parallel`, which includes this file as a module.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::channel;
use std::sync::{Barrier, MutexGuard};
use std::thread::{self, ThreadId};

use super::*;

const COUNT: usize = 64;
/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

fn pool_of(threads: usize) -> ThreadPool {
    ThreadPoolBuilder::new().num_threads(threads).build().unwrap()
}

/// Tests that need the helpers of [`OUTSIDE`] take turns.
fn outside_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    lock(&TURN)
}

#[track_caller]
fn wait_for(ready: impl Fn() -> bool) {
    let start = Instant::now();
    while !ready() {
        assert!(start.elapsed() < PATIENCE, "it never happened");
        thread::yield_now();
    }
}

/// Runs a job whose pieces call `then` once all of its threads have joined in, and returns those.
fn with_all(threads: usize, then: impl Fn(Range<usize>) + Sync) -> HashSet<ThreadId> {
    let joined = Mutex::new(HashSet::new());
    let task = |range| {
        lock(&joined).insert(thread::current().id());
        wait_for(|| lock(&joined).len() >= threads);
        then(range);
        Ok(())
    };
    share(COUNT, threads, &task).unwrap();
    joined.into_inner().unwrap()
}

/// The number of units in the pieces of one job.
fn units_done(threads: usize) -> usize {
    let done = AtomicUsize::new(0);
    let task = |range: Range<usize>| {
        done.fetch_add(range.len(), Relaxed);
        Ok(())
    };
    share(COUNT, threads, &task).unwrap();
    done.into_inner()
}

#[test]
fn a_caller_that_waits_for_its_helper_runs_no_other_task() {
    let started = Arc::new(AtomicBool::new(false));
    pool_of(2).install(|| {
        let (caller, queued) = (thread::current().id(), AtomicBool::new(false));
        with_all(2, |_| {
            if thread::current().id() == caller {
                wait_for(|| queued.load(Relaxed));
            } else if !queued.swap(true, Relaxed) {
                // While the helper sleeps, only the caller could take this task.
                let flag = Arc::clone(&started);
                rayon_core::spawn(move || flag.store(true, Relaxed));
                thread::sleep(Duration::from_millis(100));
                assert!(!started.load(Relaxed));
            }
        });
    });
    wait_for(|| started.load(Relaxed));
}

#[test]
fn a_lone_caller_gets_every_thread_of_its_pool_and_no_other() {
    thread::scope(|scope| {
        for threads in [2, 3, 5] {
            scope.spawn(move || {
                let pool = pool_of(threads);
                let workers = HashSet::from_iter(pool.broadcast(|_| thread::current().id()));
                pool.install(|| (0..20).for_each(|_| assert_eq!(with_all(threads, drop), workers)));
            });
        }
    });
}

#[test]
fn a_blocked_pool_holds_no_caller_up_gathers_no_backlog_and_can_be_dropped() {
    let (exit, exits) = channel();
    let builder = ThreadPoolBuilder::new().num_threads(3).exit_handler(move |_| exit.send(()).unwrap());
    let (pool, gate) = (builder.build().unwrap(), Arc::new(Barrier::new(3)));
    for gate in [gate.clone(), gate.clone()] {
        pool.spawn(move || (0..2).for_each(|_| _ = gate.wait()));
    }
    gate.wait();
    let ((report, reports), (resume, resumed)) = (channel(), channel::<()>());
    pool.spawn(move || {
        let done: usize = (0..1000).map(|_| units_done(3)).sum();
        report.send((done, OWN.with(Arc::downgrade))).unwrap();
        resumed.recv().unwrap();
    });
    let (done, crew) = reports.recv_timeout(PATIENCE).unwrap();
    // The worker holds its crew, and so does each helper in the queue.
    assert_eq!((done, crew.strong_count()), (1000 * COUNT, 1 + 2));
    drop(pool);
    resume.send(()).unwrap();
    gate.wait();
    (0..3).for_each(|_| exits.recv_timeout(PATIENCE).unwrap());
    wait_for(|| crew.strong_count() == 0);
}

#[test]
fn a_piece_may_share_work_of_its_own() {
    let _turn = outside_turn();
    let nested = || with_all(2, |_| assert_eq!(units_done(2), COUNT));
    nested();
    pool_of(3).install(nested);
}

#[test]
fn an_endless_run_of_jobs_does_not_starve_the_global_pool() {
    let _turn = outside_turn();
    let threads = rayon_core::current_num_threads() + 1;
    with_all(threads, drop);
    let (report, reports) = channel();
    rayon_core::spawn(move || report.send(()).unwrap());
    wait_for(|| units_done(threads) == COUNT && reports.try_recv().is_ok());
}

/// Runs a job in which either the caller or the others panic.
fn survives_a_panic(in_caller: bool) {
    let (caller, done) = (thread::current().id(), AtomicUsize::new(0));
    let task = |range: Range<usize>| {
        done.fetch_add(range.len(), Relaxed);
        if (thread::current().id() == caller) == in_caller {
            resume_unwind(Box::new("planted"));
        }
    };
    let payload = catch_unwind(AssertUnwindSafe(|| with_all(3, task))).unwrap_err();
    // No thread may still be at work on data that the unwinding caller is about to free.
    assert_eq!((done.into_inner(), payload.downcast_ref()), (COUNT, Some(&"planted")));
}

#[test]
fn a_panic_reaches_the_caller_and_the_threads_work_on() {
    let (_turn, pool) = (outside_turn(), pool_of(3));
    set_threads(3);
    for round in 0..20 {
        survives_a_panic(round % 2 == 0);
        pool.install(|| survives_a_panic(round % 2 == 0));
    }
    set_threads(0);
}
