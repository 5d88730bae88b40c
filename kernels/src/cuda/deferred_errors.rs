//! Decides which thread hears of a check that failed after its operation had returned.
//!
//! All threads share a GPU's stream, so any of them may be the one that finds a failure. It is kept until a
//! thread that it concerns reads: the one that caused it, one that has used memory which that thread allocated
//! or wrote from then on, or, once that thread has ended, any.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};

use crate::ops::Explain;
use crate::sync::lock;
use crate::{Error, Result};

/// A thread, and the last operation with a deferred check that it had begun.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    /// The number of its first such operation, or zero until then.
    thread: u64,
    /// All threads number these together, so a cause has a lower number than its effects.
    operation: u64,
}

/// What is known of an operation whose check is deferred.
#[derive(Clone)]
pub(super) struct Blame {
    moment: Moment,
    thread_alive: Weak<()>,
    explain: Explain,
}

/// What becomes of a check.
#[derive(Clone, Default)]
pub(super) enum Policy {
    /// The operation waits for it, and returns any failure.
    #[default]
    Wait,
    /// It only keeps the kernels within their arrays.
    Ignore,
    /// A failure is an error of a later read.
    Defer(Blame),
}

#[derive(Default)]
struct Local {
    alive: Arc<()>,
    policy: Policy,
    /// For each GPU and each other thread, the latest moment from which this thread has used memory.
    received: BTreeMap<(u32, u64), u64>,
}

thread_local! {
    static NOW: Cell<Moment> = const { Cell::new(Moment { thread: 0, operation: 0 }) };
    // Arrays may be used while this is being destroyed. Their checks then wait.
    static LOCAL: RefCell<Local> = RefCell::default();
}

/// The failures that no thread has heard of yet, each with its index.
static FAILURES: Mutex<Vec<(Blame, i64)>> = Mutex::new(Vec::new());

fn with_local<R>(f: impl FnOnce(&mut Local) -> R) -> Option<R> {
    LOCAL.try_with(|local| f(&mut local.borrow_mut())).ok()
}

impl Moment {
    pub fn now() -> Self {
        NOW.get()
    }

    /// This moment, or `other` if this thread has deferred no check.
    pub fn or(self, other: Self) -> Self {
        if self.thread == 0 { other } else { self }
    }

    fn advance() -> Self {
        static OPERATIONS: AtomicU64 = AtomicU64::new(1);
        let (thread, operation) = (Self::now().thread, OPERATIONS.fetch_add(1, Ordering::Relaxed));
        NOW.set(Self { thread: if thread == 0 { operation } else { thread }, operation });
        Self::now()
    }

    /// Notes that this thread uses memory that was written on a GPU at this moment.
    #[inline]
    pub fn note_use(self, ordinal: u32) {
        if self.thread != 0 && self.thread != Self::now().thread {
            with_local(|local| {
                let latest = local.received.entry((ordinal, self.thread)).or_default();
                *latest = self.operation.max(*latest);
            });
        }
    }
}

impl Policy {
    pub fn current() -> Self {
        with_local(|local| local.policy.clone()).unwrap_or_default()
    }
}

/// Brings the earlier policy back when it is dropped.
pub(crate) struct Scope(Policy);

impl Drop for Scope {
    fn drop(&mut self) {
        with_local(|local| std::mem::swap(&mut local.policy, &mut self.0));
    }
}

/// Keeps this thread's checks from waiting. With no `explain`, their failures are ignored.
pub(crate) fn defer_checks(explain: Option<Explain>) -> Option<Scope> {
    let earlier = with_local(|local| {
        let thread_alive = Arc::downgrade(&local.alive);
        let blame = explain.map(|explain| Blame { moment: Moment::advance(), thread_alive, explain });
        std::mem::replace(&mut local.policy, blame.map_or(Policy::Ignore, Policy::Defer))
    });
    earlier.map(Scope)
}

impl Blame {
    pub fn concerns_this_thread(&self) -> bool {
        let Moment { thread, operation } = self.moment;
        let was_handed_on = |local: &mut Local| {
            local.received.iter().any(|(&(_, from), &latest)| from == thread && latest >= operation)
        };
        thread == Moment::now().thread
            || self.thread_alive.strong_count() == 0
            || with_local(was_handed_on).unwrap_or(false)
    }

    /// Keeps the failure of this operation at `index` until it is reported.
    pub fn fail(self, index: i64) {
        lock(&FAILURES).push((self, index));
    }
}

/// Returns the first failure that concerns this thread, which has just waited for the GPU `ordinal`. Those that
/// followed it are dropped: on the CPU their operations would never have run.
pub(super) fn report(ordinal: u32) -> Result<()> {
    let mut failures = lock(&FAILURES);
    let own = failures.iter().filter(|(blame, _)| blame.concerns_this_thread());
    // Each GPU files its own in order, but one GPU may file an effect before another files its cause.
    let Some((first, index)) = own.min_by_key(|(blame, _)| blame.moment.operation).cloned() else {
        with_local(|local| local.received.retain(|&(on, _), _| on != ordinal));
        return Ok(());
    };
    failures.retain(|(blame, _)| blame.moment.thread != first.moment.thread || !blame.concerns_this_thread());
    drop(failures);
    Err(Error::Deferred((first.explain)(index)))
}
