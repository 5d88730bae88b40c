//! The step that all optimisers share: find the parameters, check them all, and only then update them.

use super::Schedule;
use super::clip::done;
use super::conditional_step::{Count, Gate};
use super::rule::{History, Rule};
use super::screen::{self, Verdict, Warnings};
use super::spread::{Updated, runs_of};
use crate::autograd::{GradState, Grads, MissingGradient, Raw, Watch};
use crate::named::{deferred_message, fail, raise_deferred};
use crate::nn::setting::not_negative;
use crate::nn::walk::{self, Slot, Spare};
use crate::nn::{Module, Parameter};
use shapewise_kernels::processes::Groups;
use shapewise_kernels::{self as kernels, Screened};
use std::collections::BTreeMap;
use std::fmt;
use std::panic::Location;
use std::sync::Arc;

type Choice = Arc<dyn Fn(&Parameter) -> bool + Send + Sync>;

#[derive(Clone)]
pub struct Stepper {
    pub(super) rule: Rule,
    pub(super) decay: f64,
    pub(super) allow_unused: bool,
    pub(super) panic_on_non_finite: bool,
    pub(super) progress: Progress,
    /// The processes across which the state is spread.
    pub(super) group: Groups,
    schedule: Schedule,
    decayed: Option<Choice>,
    /// Counts the checks, so that a second sighting within one shows a tie.
    pass: u64,
    /// Whether a step has met a tie.
    has_ties: bool,
    spare: Spare,
    warnings: Warnings,
}

/// All that changes as an optimiser runs, which is what a checkpoint holds.
#[derive(Clone, Default)]
pub(super) struct Progress {
    pub steps: u64,
    /// Those of the steps that were not skipped.
    pub taken: Count,
    /// A rate that has taken the schedule's place.
    pub rate: Option<f64>,
    /// By [`Raw::identity`].
    pub tracked: BTreeMap<u64, Tracked>,
}

#[derive(Clone)]
pub(super) struct Tracked {
    pub parameter: Watch,
    pub history: History,
    /// Unknown until `decay_only` has been asked.
    decays: Option<bool>,
    /// Set with `decays`, for a message that may come after the step has returned.
    label: Option<Arc<str>>,
    /// The last pass that met it, and the first slot in which it did.
    seen: (u64, usize),
}

impl Tracked {
    pub fn new(parameter: &Raw, history: History) -> Self {
        Self { parameter: parameter.watch(), history, decays: None, label: None, seen: (0, 0) }
    }
}

/// Why a step cannot go ahead. The numbers are positions of slots.
enum Obstacle {
    Newcomer,
    NotLeaf(usize),
    Unused(usize),
    OnlyCast(usize),
    Moved(usize),
    Stale(usize),
    PartlyFrozen(usize, usize),
    Diverged(usize, usize),
    NothingToTrain,
}

impl Stepper {
    pub(super) fn new(rule: Rule, schedule: Schedule, decay: f64) -> Self {
        let (progress, spare, warnings) = Default::default();
        Self {
            rule,
            decay,
            allow_unused: false,
            panic_on_non_finite: false,
            progress,
            group: Groups::NONE,
            schedule,
            decayed: None,
            pass: 0,
            has_ties: false,
            spare,
            warnings,
        }
    }

    pub(super) fn decay_only(&mut self, chosen: Choice) {
        self.decayed = Some(chosen);
        self.progress.tracked.values_mut().for_each(|tracked| tracked.decays = None);
    }

    pub(super) fn rate(&self) -> f64 {
        self.progress.rate.unwrap_or_else(|| self.schedule.at(self.progress.steps))
    }

    #[track_caller]
    pub(super) fn step(&mut self, model: &mut dyn Module, grads: &Grads) {
        let rate = not_negative("a learning rate", self.rate());
        // Names cost allocations, so they are built only for a new parameter and for a message.
        let mut slots = self.spare.unnamed_slots(model);
        match self.check(&slots, grads) {
            Ok(()) => {}
            Err(Obstacle::Newcomer) => {
                self.admit(model);
                return self.step(model, grads);
            }
            Err(obstacle) => fail("step", obstacle.explain(&walk::slots("", model))),
        }
        if let Some(mut gate) = done("step", self.screen(&slots, grads, rate)) {
            let mut updated = Updated::default();
            for at in 0..slots.len() {
                if let Err(cause) = self.update(&mut slots, at, grads, (rate, &mut gate), &mut updated) {
                    raise_deferred(&cause);
                    fail("step", format_args!("{cause}, for {}", walk::slots("", model)[at].label()));
                }
            }
            done("step", updated.share(&mut slots));
            self.tie(&mut slots, grads);
            done("step", gate.advance(&mut self.progress.taken, gate.place()));
        }
        self.progress.steps += 1;
        self.spare.give_back(slots);
    }

    /// Looks at the gradients that the step would use. The result is `None` if it is known to be skipped.
    #[track_caller]
    fn screen(&self, slots: &[Slot<&mut Raw>], grads: &Grads, rate: f64) -> kernels::Result<Option<Gate>> {
        let own = slots.iter().enumerate().filter_map(|(position, slot)| {
            let array = grads.by_id(trained(slot)?)?.array();
            Some(Screened { position, array, limit: self.rule.largest_gradient(slot.raw.dtype(), rate) })
        });
        let norms = grads.clipped_norms.iter();
        let norms =
            norms.map(|norm| Screened { position: slots.len(), array: norm.array(), limit: f64::MAX });

        let (line, step) = (Location::caller(), self.progress.steps + 1);
        let cause = || {
            let label = |slot| self.progress.tracked.get(&trained(slot)?)?.label.clone();
            let labels: Arc<[_]> = slots.iter().map(label).collect();
            move |position: usize| match labels.get(position) {
                Some(Some(label)) => format!(
                    "the gradient of {label} holds a NaN, an infinity, or a number too large for the update to be finite"
                ),
                _ => "`clip_norm_on_device` found that the gradients' norm is not finite".into(),
            }
        };
        let warn = || {
            let cause = cause();
            self.warnings
                .listener(move |position| format!("step {step} at {line} was skipped: {}", cause(position)))
        };
        let mut listener = None;
        let verdict = screen::screen(own.chain(norms), |place, gradients| {
            if !self.panic_on_non_finite {
                return kernels::screen_on_gpu(gradients, place, listener.get_or_insert_with(warn).clone());
            }
            let cause = cause();
            let explain = move |position| deferred_message("step", &cause(position as usize), line, place);
            kernels::deferring_checks(place, explain, || {
                kernels::screen_on_gpu(gradients, place, Arc::new(|_| None))
            })
        })?;
        let (verdict, is_own) = verdict.agreed(grads.groups())?;
        Ok(match verdict {
            Verdict::Sound => Some(Gate::new(None)),
            Verdict::Pending(passed) => Some(Gate::new(Some(passed))),
            Verdict::Faulty(position) if self.panic_on_non_finite => fail("step", cause()(position)),
            Verdict::Faulty(position) => {
                if is_own {
                    screen::tell(&warn(), position);
                }
                None
            }
        })
    }

    fn check(&mut self, slots: &[Slot<&mut Raw>], grads: &Grads) -> Result<(), Obstacle> {
        self.pass += 1;
        let mut trains = self.allow_unused;
        for (at, Slot { raw, .. }) in slots.iter().enumerate().filter(|(_, slot)| !slot.buffer) {
            let id = raw.identity().ok_or(Obstacle::NotLeaf(at))?;
            let known = self.progress.tracked.get_mut(&id).filter(|tracked| tracked.decays.is_some());
            let tracked = known.ok_or(Obstacle::Newcomer)?;
            if tracked.seen.0 != self.pass {
                tracked.seen = (self.pass, at);
            }
            let first = tracked.seen.1;
            if raw.is_frozen() != slots[first].raw.is_frozen() {
                return Err(Obstacle::PartlyFrozen(first, at));
            } else if raw.is_frozen() {
                continue;
            } else if first != at && !raw.is_alias(slots[first].raw) {
                return Err(Obstacle::Diverged(first, at));
            }
            match grads.by_id(id) {
                Some(grad) if grad.place() != raw.place() => return Err(Obstacle::Moved(at)),
                Some(_) if grads.is_mixed(id) => return Err(Obstacle::Stale(at)),
                None if !self.allow_unused && grads.get(raw).err() == Some(MissingGradient::OnlyCast) => {
                    return Err(Obstacle::OnlyCast(at));
                }
                None if !self.allow_unused => return Err(Obstacle::Unused(at)),
                _ => trains = true,
            }
        }
        if trains { Ok(()) } else { Err(Obstacle::NothingToTrain) }
    }

    /// Starts to track the model's parameters, and forgets those that no longer exist anywhere.
    fn admit(&mut self, model: &dyn Module) {
        self.progress.tracked.retain(|_, tracked| tracked.parameter.is_alive());
        for parameter in model.parameters() {
            let raw = &parameter.0.raw;
            let Some(id) = raw.identity() else { continue };
            let tracked =
                self.progress.tracked.entry(id).or_insert_with(|| Tracked::new(raw, History::default()));
            tracked.label.get_or_insert_with(|| parameter.0.label().into());
            tracked
                .decays
                .get_or_insert_with(|| self.decayed.as_ref().is_none_or(|chosen| chosen(&parameter)));
        }
    }

    fn update(
        &mut self,
        slots: &mut [Slot<&mut Raw>],
        at: usize,
        grads: &Grads,
        (rate, gate): (f64, &mut Gate),
        updated: &mut Updated,
    ) -> kernels::Result<()> {
        let Some(id) = trained(&slots[at]) else { return Ok(()) };
        let (Some(grad), Some(tracked)) = (grads.by_id(id), self.progress.tracked.get_mut(&id)) else {
            return Ok(());
        };
        if tracked.seen.1 != at {
            self.has_ties = true;
            return Ok(());
        }
        let decay = if tracked.decays == Some(true) { self.decay } else { 0.0 };
        slots[at].raw.leave_clones();
        let Some(runs) = runs_of(slots[at].raw, self.group) else {
            return self.rule.apply(slots[at].raw, grad, &mut tracked.history, rate, decay, gate);
        };
        let mut own = runs.run_of(slots[at].raw)?;
        self.rule.apply(&mut own, &runs.run_of(grad)?, &mut tracked.history, rate, decay, gate)?;
        updated.add(slots, at, runs, own)
    }

    /// Gives the later places of each tied parameter the new values of its first.
    fn tie(&self, slots: &mut [Slot<&mut Raw>], grads: &Grads) {
        for at in (0..slots.len()).filter(|_| self.has_ties) {
            let id = trained(&slots[at]).filter(|&id| grads.by_id(id).is_some());
            if let Some(first) = id.map(|id| self.progress.tracked[&id].seen.1).filter(|&first| first != at) {
                *slots[at].raw = slots[first].raw.clone();
            }
        }
    }
}

/// The identity of the parameter in a slot, unless it is frozen.
fn trained(Slot { raw, buffer, .. }: &Slot<&mut Raw>) -> Option<u64> {
    raw.identity().filter(|_| !buffer && !raw.is_frozen())
}

impl Obstacle {
    #[cold]
    fn explain(self, slots: &[Slot<Raw>]) -> String {
        let label = |at: usize| slots[at].label();
        match self {
            Self::NotLeaf(at) if slots[at].raw.grad_state() == GradState::None => format!(
                "{} is not marked: call `requires_grad` on it, or give its field `#[module(buffer)]`",
                label(at)
            ),
            Self::NotLeaf(at) => format!(
                "{} was computed from another marked tensor (a view or a write counts), so it is no parameter; make \
                 it with `.detach().requires_grad()`, and write to it only under `no_grad`",
                label(at)
            ),
            Self::Unused(at) => format!(
                "no gradient for {}: the loss does not depend on it, or only through `detach` or `no_grad`; if that \
                 is meant, `freeze` it, or build the optimiser with `allow_unused`",
                label(at)
            ),
            Self::OnlyCast(at) => format!("no gradient for {}: {}", label(at), MissingGradient::OnlyCast),
            Self::Moved(at) => {
                format!("{} has moved to another device since its gradient was computed", label(at))
            }
            Self::Stale(at) => format!(
                "the loss used {} and also a clone of it that a step has left behind, so their gradients were added \
                 up; for the current values, take the clone anew after each step; for a fixed copy, use `duplicate` \
                 or `detach`; for a tie, pass both ends to one `step`",
                label(at)
            ),
            Self::PartlyFrozen(first, at) => format!(
                "{} and {} are one parameter, but only one is frozen; freeze both, or untie them with `duplicate`",
                label(first),
                label(at)
            ),
            Self::Diverged(first, at) => format!(
                "{} and {} are one parameter, but were loaded, moved or updated apart; do that to the whole model, or \
                 untie them with `duplicate`",
                label(first),
                label(at)
            ),
            Self::Newcomer | Self::NothingToTrain => "the model has no parameter that is not frozen".into(),
        }
    }
}

impl fmt::Debug for Stepper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rule, decay, progress: Progress { steps, .. }, .. } = self;
        write!(f, "{rule:?}, learning rate {}, weight decay {decay}, after {steps} steps", self.rate())
    }
}
