//! What the audits that are open on one thread have seen.

use super::backward::{self, Passes};
use super::facts::{Call, Facts, Known};
use super::positions::Lookups;
use super::products::Products;
use super::step::Storage;
use super::symmetry::{self, Peaks};
use super::writes::Writes;
use super::{Audit, AuditStep, Finding, FindingKind};
use crate::autograd::{Raw, observe_rules};
use crate::shape::axis::AxisInfo;
use std::cell::RefCell;
use std::collections::HashSet;
use std::panic::Location;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

/// A place in the user's source.
pub(super) type Line = &'static Location<'static>;

/// Sessions on all threads. While it is zero, a report to the audit costs one load.
static RUNNING: AtomicUsize = AtomicUsize::new(0);
static NEXT_ID: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static SESSION: RefCell<Option<Session>> = const { RefCell::new(None) };
}

/// It lasts as long as the outermost audit. One inside that reports the part from where it began.
pub(super) struct Session {
    pub id: u64,
    pub steps: Vec<AuditStep>,
    /// What notes refer to.
    pub facts: Vec<Facts>,
    /// The operation that is under way.
    pub call: Call,
    findings: Vec<Timed>,
    /// Counts what may become a finding.
    clock: usize,
    pub lookups: Lookups,
    pub writes: Writes,
    pub products: Products,
    pub peaks: Peaks,
    pub passes: Passes,
}

/// A finding, and when its cause was seen.
pub(super) type Timed = (usize, Finding);

#[inline]
pub(super) fn is_running() -> bool {
    RUNNING.load(Relaxed) != 0
}

/// Runs `f` on this thread's session, if it has one, with the caller's line. `f` must not report to the audit again.
#[inline]
#[track_caller]
pub(super) fn with<R>(f: impl FnOnce(&mut Session, Line) -> R) -> Option<R> {
    #[cold]
    #[inline(never)]
    fn enter<R>(f: impl FnOnce(&mut Session, Line) -> R, line: Line) -> Option<R> {
        // A tensor may be used while the thread's locals are being destroyed.
        SESSION.try_with(|session| Some(f(session.borrow_mut().as_mut()?, line))).ok()?
    }
    if is_running() { enter(f, Location::caller()) } else { None }
}

/// Notes the result of an operation on `source`, or on no tensor. It is a view if it shares the source's storage.
#[inline]
#[track_caller]
pub(crate) fn record(op: &'static str, result: &mut Raw, axes: &'static [AxisInfo], source: Option<&Raw>) {
    if is_running() {
        let is_view = source.is_some_and(|source| source.array.shares_storage(&result.array));
        let facts = with(|session, line| Box::new(session.facts_after_call(op, source, result, axes, line)));
        add(op, result, axes, if is_view { Storage::View } else { Storage::Copy }, facts);
    }
}

/// Notes the result of a chain.
#[inline]
#[track_caller]
pub(crate) fn record_chain(op: &'static str, result: &mut Raw, axes: &'static [AxisInfo], facts: Known) {
    if is_running() {
        add(op, result, axes, Storage::Copy, facts);
    }
}

#[cold]
#[track_caller]
fn add(op: &'static str, result: &mut Raw, axes: &'static [AxisInfo], storage: Storage, facts: Known) {
    if is_open() {
        let step = AuditStep::new(op, result, None, axes, storage);
        if storage == Storage::Copy {
            symmetry::note_peak(result, axes);
        }
        with(|session, _| {
            session.attach(result, facts.map_or_else(Facts::default, |facts| *facts), None);
            session.add(step, result);
        });
    }
}

/// Whether this thread has a session. Work on tensors that may panic is done after this, and outside [`with`].
pub(super) fn is_open() -> bool {
    with(|_, _| ()).is_some()
}

impl Session {
    pub fn add(&mut self, step: AuditStep, result: &Raw) {
        self.passes.note_result(self.steps.len(), result);
        self.steps.push(step);
    }

    /// A finding whose cause is seen now, for its finder to keep until it is sure.
    pub fn suspect(&mut self, kind: FindingKind, location: Line, message: String) -> Timed {
        self.clock += 1;
        (self.clock, Finding { kind, location, message })
    }

    pub fn find(&mut self, kind: FindingKind, location: Line, message: String) {
        let finding = self.suspect(kind, location, message);
        self.findings.push(finding);
    }
}

/// One audit. It ends when this is dropped, so even if its function panics.
pub(super) struct Scope {
    is_outermost: bool,
    first_step: usize,
    opened: usize,
}

impl Scope {
    #[track_caller]
    pub fn open() -> Self {
        let inner = |session: &mut Session, _| Self {
            is_outermost: false,
            first_step: session.steps.len(),
            opened: session.clock,
        };
        if let Some(scope) = with(inner) {
            return scope;
        }
        SESSION.set(Some(Session {
            id: NEXT_ID.fetch_add(1, Relaxed),
            steps: Vec::new(),
            facts: Vec::new(),
            call: Call::default(),
            findings: Vec::new(),
            clock: 0,
            lookups: Lookups::default(),
            writes: Writes::default(),
            products: Products::default(),
            peaks: Peaks::default(),
            passes: Passes::new(Location::caller()),
        }));
        observe_rules(Some(backward::rule_has_run));
        RUNNING.fetch_add(1, Relaxed);
        Self { is_outermost: true, first_step: 0, opened: 0 }
    }

    pub fn report(self) -> Audit {
        let report = |session: &mut Session, _| {
            let Session { findings, lookups, writes, products, .. } = &*session;
            let all =
                findings.iter().chain(lookups.findings()).chain(writes.findings()).chain(products.findings());
            let mut own = Vec::from_iter(all.filter(|(time, _)| *time > self.opened));
            own.sort_by_key(|(time, _)| *time);
            let mut seen = HashSet::new();
            own.retain(|(_, finding)| seen.insert((finding.kind, finding.location)));
            Audit {
                steps: session.steps[self.first_step..].to_vec(),
                findings: own.into_iter().map(|(_, finding)| finding.clone()).collect(),
            }
        };
        with(report).expect("a session outlasts its scopes")
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        if self.is_outermost {
            SESSION.set(None);
            observe_rules(None);
            RUNNING.fetch_sub(1, Relaxed);
        }
    }
}
