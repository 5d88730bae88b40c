//! Many threads share tensors, a marked weight and the buffer pool, and rayon's tasks share its workers.

use std::cell::Cell;
use std::sync::{Barrier, Mutex};
use std::thread;

use rayon_core::ThreadPoolBuilder;
use shapewise::prelude::*;

use crate::refusal;

axes! { B, N }

const THREADS: usize = 16;

fn on_every_thread(work: impl Fn(usize) + Sync) {
    let start = Barrier::new(THREADS);
    thread::scope(|scope| {
        for id in 0..THREADS {
            let (start, work) = (&start, &work);
            scope.spawn(move || {
                start.wait();
                work(id);
            });
        }
    });
}

/// Every tensor holds one number all over, so a buffer with two owners, or a write to a shared one, shows as another.
#[test]
fn buffers_pass_between_threads_and_have_one_writer() {
    let shelves: Vec<_> = (0..8).map(|_| Mutex::new((zeros(N::of(1)), 0.0))).collect();
    on_every_thread(|id| {
        let mut rng = fastrand::Rng::with_seed(id as u64);
        for _ in 0..1_000 {
            let (mut x, mut value) = shelves[rng.usize(..8)].lock().unwrap().clone();
            match rng.u8(..4) {
                // Sizes for both tiers of the pool, and for kernels that fork.
                0 => x = full(N::of(rng.choice([1, 100, 5_000, 20_000, 300_000]).unwrap()), value),
                1 => x = x.step_by(N, 2),
                _ => {
                    tensor!(x += 1.0);
                    value += 1.0;
                }
            }
            let (old, old_value) =
                std::mem::replace(&mut *shelves[rng.usize(..8)].lock().unwrap(), (x, value));
            assert_eq!([old.min(N).item(), old.max(N).item()], [old_value; 2]);
        }
    });
}

#[test]
fn threads_take_their_own_gradients_of_one_weight() {
    let weight = arange(N::of(4)).requires_grad();
    on_every_thread(|id| {
        let x = full((B::of(1 << id), N::of(4)), 0.5);
        for _ in 0..20 {
            let loss = tensor!((x * weight.square()).sum([B, N]));
            assert!(!no_grad(|| weight.exp()).is_tracked());
            assert_eq!(loss.backward().of(&weight).to_vec(), [0, 1, 2, 3].map(|w| (w << id) as f32));
        }
    });
}

#[test]
fn a_failure_in_a_parallel_kernel_reaches_only_its_caller() {
    let len = 1 << 18;
    let x = index(N::of(len));
    on_every_thread(|id| {
        for round in 0..10 {
            if (id + round) % 2 == 0 {
                let zero_at = (id * len / THREADS) as i64;
                let why = refusal(|| tensor!(x / (x - zero_at))).unwrap();
                assert!(why.contains("division by zero"), "{why}");
            } else {
                assert_eq!(tensor!((x / (x + 1) + 1).sum(N)).item(), len as i64);
            }
        }
    });
}

const TASKS: usize = 150;
/// Long enough that a helper is often still at work when its caller has run out of pieces, even on one core.
const LONG: usize = 1 << 21;

/// Runs the tasks in the global pool, and at the same time in pools of one, two and six threads. They come from
/// outside, since a worker would sooner help with a kernel than start such a task, and so some are always waiting.
fn in_every_pool(task: impl Fn(usize) + Sync) {
    let task = &task;
    thread::scope(|scope| {
        for threads in [1, 2, 6] {
            let pool = ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            scope.spawn(move || {
                pool.in_place_scope(|tasks| (0..TASKS).for_each(|id| tasks.spawn(move |_| task(id))))
            });
        }
        rayon_core::in_place_scope(|tasks| (0..TASKS).for_each(|id| tasks.spawn(move |_| task(id))));
    });
}

#[test]
fn no_grad_and_the_audit_keep_to_their_own_task() {
    let x = full(N::of(LONG), 0.5);
    in_every_pool(|id| {
        let weight = tensor!([] = 2.0).requires_grad();
        let loss = || tensor!((x * weight).sum(N));
        match id % 3 {
            0 => assert!(!no_grad(loss).is_tracked()),
            1 => assert_eq!(audit(loss).1.steps().len(), 1),
            _ => assert_eq!(loss().backward().of(&weight).item(), (LONG / 2) as f32),
        }
    });
}

#[test]
fn a_task_may_hold_a_lock_around_a_kernel() {
    thread_local! {
        /// It turns a deadlock into a failure.
        static IN_TASK: Cell<bool> = const { Cell::new(false) };
    }
    let (x, total) = (full(N::of(LONG), 0.5), Mutex::new(zeros(N::of(LONG))));
    in_every_pool(|_| {
        assert!(!IN_TASK.replace(true), "one task runs inside another");
        let share = tensor!(x * 2.0);
        *total.lock().unwrap() += &share;
        IN_TASK.set(false);
    });
    let total = total.into_inner().unwrap();
    assert_eq!([total.min(N).item(), total.max(N).item()], [(4 * TASKS) as f32; 2]);
}
