//! Writes that nobody reads.

use super::facts::{Facts, Meaning, Operand, Origin};
use super::session::{Line, Timed, is_open, is_running, with};
use super::step::Storage;
use super::{AuditStep, FindingKind};
use crate::autograd::Raw;
use crate::named::Chain;
use crate::shape::axis::AxisInfo;
use shapewise_kernels::Layout;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// Each flag that a read sets, by its address, with the writes that wait for it. Their tensor holds it too, while it exists.
#[derive(Default)]
pub(super) struct Writes(HashMap<usize, (Arc<AtomicBool>, Vec<Timed>)>);

impl Writes {
    /// The lines all of whose writes were lost. The last turn of a loop often updates a state that nothing needs.
    pub fn findings(&self) -> impl Iterator<Item = &Timed> {
        let is_lost = |is_read: &Arc<AtomicBool>| Arc::strong_count(is_read) == 1 && !is_read.load(Relaxed);
        let writes = move |lost| {
            self.0.values().filter(move |(flag, _)| is_lost(flag) == lost).flat_map(|(_, all)| all)
        };
        let of_use: HashSet<Line> = writes(false).map(|(_, finding)| finding.location).collect();
        writes(true).filter(move |(_, finding)| !of_use.contains(finding.location))
    }
}

/// A write that is under way, with what its target was before.
pub(crate) struct Write {
    op: &'static str,
    target: Operand,
    value: Operand,
    /// Whether the target is a parameter that something else holds too, such as its layer.
    has_clones: bool,
    /// The flag of earlier writes that have not been read.
    is_read: Option<Arc<AtomicBool>>,
}

impl Write {
    #[inline]
    pub fn begin(op: &'static str, target: &mut Raw, value: &Chain) -> Option<Box<Self>> {
        if is_running() { Self::begin_audited(op, target, value) } else { None }
    }

    #[cold]
    fn begin_audited(op: &'static str, target: &mut Raw, value: &Chain) -> Option<Box<Self>> {
        let write = with(|session, _| {
            let is_read = session.note_of(target).and_then(|note| note.is_read.clone());
            Box::new(Self {
                op,
                target: session.operand(target),
                value: Operand::of_chain(value),
                has_clones: target.has_clones(),
                is_read: is_read.filter(|flag| !flag.load(Relaxed)),
            })
        });
        if write.is_none() {
            // An audit on another thread may know the value, and cannot follow it here.
            target.mark_read();
            target.set_note(None);
        }
        write
    }

    /// Notes that it is done, to all of `target` or to a region.
    #[cold]
    #[track_caller]
    pub fn record(
        self: Box<Self>,
        target: &mut Raw,
        region: Option<&Layout>,
        axes: &'static [AxisInfo],
        in_place: bool,
    ) {
        let storage = if in_place { Storage::InPlace } else { Storage::Copy };
        let step = AuditStep::new(self.op, target, region, axes, storage);
        let is_whole = region.is_none_or(|region| region.count() == target.count());
        let was_shared = self.target.facts.was_shared || !in_place;
        with(|session, line| {
            let both = [self.target, self.value];
            let operands = if self.op == "assign" && is_whole { &both[1..] } else { &both };
            let mut facts =
                Facts { was_shared, ..session.facts_after(Origin { op: self.op, line }, operands) };
            if !is_whole && self.op != "assign" {
                facts.meaning = Meaning::Unknown;
            }
            session.add(step, target);
            // A training run's last update of a parameter is not a mistake. One of a clone of it is.
            if target.identity().is_some() && !(was_shared && self.has_clones) {
                return session.attach(target, facts, None);
            }
            let is_fill = self.op == "assign" && matches!(self.value.facts.meaning, Meaning::Number(_));
            let finding = session.suspect(
                FindingKind::UnreadWrite,
                line,
                message(if is_fill { "fill" } else { self.op }),
            );
            let is_read = self.is_read.unwrap_or_default();
            let flag = session.writes.0.entry(Arc::as_ptr(&is_read).addr());
            flag.or_insert_with(|| (is_read.clone(), Vec::new())).1.push(finding);
            session.attach(target, facts, Some(is_read));
        });
    }
}

fn message(op: &str) -> String {
    format!(
        "`{op}` wrote to a tensor that was dropped before anything read it; a view or a clone is a tensor of its own, so \
         to change its source, start from the source's `view_mut()`, as in `x.view_mut().select(B, 0)`"
    )
}

/// Notes that `view_mut` has had to copy a tensor.
#[track_caller]
pub(crate) fn record_unsharing(copy: &mut Raw, axes: &'static [AxisInfo]) {
    if is_open() {
        let step = AuditStep::new("view_mut", copy, None, axes, Storage::Copy);
        with(|session, _| {
            let is_read = session.note_of(copy).and_then(|note| note.is_read.clone());
            session.attach(copy, Facts { was_shared: true, ..session.facts_of(copy) }, is_read);
            session.add(step, copy);
        });
    }
}
