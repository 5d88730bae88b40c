//! A crew and its jobs. Each helper is a thread of its own, which loom may start at any moment, as rayon may.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use loom::thread::{JoinHandle, spawn};

use crate::crew::{Crew, spin_until};
use crate::job::Job;
use crate::sync::{AtomicUsize, Plain};
use crate::{Error, Model};

pub(crate) const MODELS: &[Model] = &[
    ("two helpers", || Rig::run(Crew::help_and_leave, |rig| rig.job(2))),
    ("a late helper", || Rig::run(Crew::help_and_leave, two_jobs)),
    ("a lingering helper", || Rig::run(linger, two_jobs)),
    ("two leaders", || Rig::run(Crew::help_and_leave, two_leaders)),
    ("a helper that leaves", || Rig::run(linger, a_seat_is_always_taken)),
    ("failures", || Rig::run(Crew::help_and_leave, the_earliest_failure_is_returned)),
];

/// A crew, what its helpers do, and their threads. The standard `Mutex` orders nothing that loom sees.
struct Rig {
    crew: Arc<Crew>,
    helper: fn(&Crew),
    threads: Mutex<Vec<JoinHandle<()>>>,
}

impl Rig {
    fn run(helper: fn(&Crew), model: impl FnOnce(&Arc<Self>)) {
        let rig = Arc::new(Self { crew: Arc::default(), helper, threads: Mutex::default() });
        model(&rig);
        let threads = std::mem::take(&mut *rig.threads.lock().unwrap());
        threads.into_iter().for_each(|thread| thread.join().unwrap());
    }

    fn lead(&self, work: &(dyn Fn() + Sync), seats: usize) {
        self.crew.lead(work, seats, || {
            let (crew, helper) = (self.crew.clone(), self.helper);
            let thread = spawn(move || helper(&crew));
            self.threads.lock().unwrap().push(thread);
        });
    }

    /// Each unit must be done once, after the leader has written its input and before the leader goes on.
    fn job(&self, seats: usize) {
        let (units, stack) = ([(); 2].map(|()| Plain::default()), Plain::default());
        units.iter().for_each(|unit| unit.set(10));
        let task = |range: Range<usize>| {
            units[range].iter().for_each(|unit| unit.set(unit.get() + 1));
            Ok(())
        };
        let job = Job::new(&task, units.len(), seats + 1);
        // Even a helper that finds no unit left reads the leader's stack.
        let work = || {
            assert_eq!(stack.get(), 0);
            job.work(0);
        };
        self.lead(&work, seats);
        stack.set(1);
        assert_eq!((job.finish(), units.map(|unit| unit.get())), (Ok(()), [11; 2]));
    }
}

fn linger(crew: &Crew) {
    crew.help_and_stay();
    crew.help_and_leave();
}

/// The helper that the first job recruits may come during it, during the second, or after both.
fn two_jobs(rig: &Arc<Rig>) {
    rig.job(1);
    rig.job(1);
}

fn two_leaders(rig: &Arc<Rig>) {
    let theirs = rig.clone();
    let other = spawn(move || theirs.job(1));
    rig.job(1);
    other.join().unwrap();
}

/// The second job cannot end without a helper, and the first one's may be leaving just as it starts.
fn a_seat_is_always_taken(rig: &Arc<Rig>) {
    rig.lead(&|| {}, 1);
    let joined = AtomicUsize::new(0);
    let work = || {
        if joined.fetch_add(1, Relaxed) == 0 {
            while !spin_until(|| joined.load(Relaxed) > 1) {}
        }
    };
    rig.lead(&work, 1);
}

fn the_earliest_failure_is_returned(rig: &Arc<Rig>) {
    let failure = |unit: usize| Err(Error::IndexOutOfRange { index: unit as i64, len: 1 });
    let task = |range: Range<usize>| if range.start == 0 { Ok(()) } else { failure(range.start) };
    let job = Job::new(&task, 3, 2);
    rig.lead(&|| job.work(0), 1);
    assert_eq!(job.finish(), failure(1));
}
