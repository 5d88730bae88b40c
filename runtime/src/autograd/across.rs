//! Values that differ from process to process, and the sums that make them the same again.
//!
//! Each node knows the groups across which its value differs. Where an operation reads a value that is the same across a
//! group and gives one that is not, each process finds only its own term of that value's gradient, and the backward pass
//! adds the terms up. No operation has to ask for that, so none can forget it.
//!
//! The processes may take different steps, as when a part is empty, but they must meet at the same sums. So in a pass that
//! is recorded, whatever the rule of such an operation gives is tied to all that it could have read.

use super::{Node, Op, Raw, Saved, Sink, Tangents, record, wide};
use shapewise_kernels::processes::{self, Groups};
use shapewise_kernels::{Array, Result};
use std::collections::BTreeSet;
use std::sync::Arc;

/// An operation that the processes of a group do together.
#[derive(Clone)]
pub struct Collective {
    /// What they are doing, in the same words on each.
    pub what: Arc<str>,
    /// The group, which has several processes.
    pub across: Groups,
    /// All the groups across which the operand differs.
    pub varies: Groups,
}

impl Collective {
    /// Each process's number, in the order of their ranks.
    pub fn each(&self, own: usize) -> Result<Vec<usize>> {
        let all = processes::exchange(self.across, &self.what, own as u64)?;
        Ok(all.into_iter().map(|number| number as usize).collect())
    }

    /// The sum of the processes' numbers.
    pub fn total(&self, own: usize) -> Result<usize> {
        Ok(self.each(own)?.into_iter().fold(0, usize::saturating_add))
    }

    /// The result of this operation on `operand`, which is the same across its group.
    pub fn result(&self, op: impl Op, operand: &Raw, result: Array) -> Raw {
        operand.settle(self.varies);
        record(op, &[operand], result).settled(self.varies - self.across)
    }
}

struct Total(Collective);

impl Op for Total {
    fn vjp(&self, _: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        sink.add(0, upstream)
    }

    fn jvp(&self, _: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        tangents.or_zeros(0)?.summed_across(&self.0)
    }
}

impl Raw {
    /// The sum of the processes' values. Half precision adds up in `f32`.
    pub fn summed_across(&self, collective: &Collective) -> Result<Raw> {
        let terms = self.detach().converted(wide(self.dtype()))?.into_array();
        let total =
            Raw::from(processes::sum(collective.across, &collective.what, terms)?).converted(self.dtype())?;
        // Under a node of its own, since the terms may be a value that is already settled.
        let terms = self.disguised_as(self.array.clone());
        Ok(collective.result(Total(collective.clone()), &terms, total.array))
    }

    /// The groups across which this tracked value or parameter differs.
    pub fn groups(&self) -> Groups {
        self.node.as_ref().or(self.frozen()).map_or(Groups::NONE, |node| node.groups())
    }

    /// Says that this value, and the steps that led to it since the last settled values, differ across `groups`. Only the
    /// first call counts. A step that is the same on every process loses nothing by that, unless it is also used
    /// elsewhere: settle such a step first.
    #[inline]
    pub fn settle(&self, groups: Groups) {
        self.settle_as(groups, true);
    }

    /// As [`settle`](Self::settle), for a step of a rule, which other processes may not take.
    pub(super) fn settle_step(&self, groups: Groups) {
        self.settle_as(groups, false);
    }

    #[inline]
    fn settle_as(&self, groups: Groups, is_shown: bool) {
        if let Some(node) = &self.node
            && node.settle(groups, is_shown)
            && !groups.is_empty()
        {
            below(node, |input| input.is_derived() && input.settle(groups, false));
        }
    }

    #[inline]
    pub fn settled(self, groups: Groups) -> Raw {
        self.settle(groups);
        self
    }

    /// Says that the steps from `floor` on which led to this value differ across `groups`, whatever was said before.
    /// With no groups, it changes nothing.
    pub fn resettled(self, groups: Groups, floor: u64) -> Raw {
        let mut seen = BTreeSet::new();
        let mut claim = |node: &Node| {
            let is_new = !groups.is_empty() && node.id() >= floor && seen.insert(node.id());
            if is_new {
                node.resettle(groups);
            }
            is_new
        };
        if let Some(node) = self.node.as_ref().filter(|node| claim(node)) {
            below(node, claim);
        }
        self
    }
}

impl Saved<'_> {
    /// What this operation's rule could read, if it is given these derivatives, and if its steps are recorded and may
    /// differ from process to process. The result stands for all the inputs.
    pub(super) fn ties<'a>(&self, given: impl IntoIterator<Item = &'a Raw>) -> Result<Option<Vec<Raw>>> {
        if !self.in_graph || self.groups().is_empty() {
            return Ok(None);
        }
        Ok(Some(given.into_iter().cloned().chain([self.stand_in()?]).collect()))
    }
}

/// Visits the inputs of `top`, and those of each input for which `visit` is true.
fn below(top: &Arc<Node>, mut visit: impl FnMut(&Node) -> bool) {
    let mut pending = vec![top.clone()];
    while let Some(node) = pending.pop() {
        if let Ok(Some(record)) = node.record() {
            pending.extend(record.edges().map(|(input, _)| input).filter(|input| visit(input)).cloned());
        }
    }
}
