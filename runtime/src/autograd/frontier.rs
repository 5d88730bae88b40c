//! The gradients that a backward pass has under way, and the place where a rule puts its shares.

use super::graph::Edge;
use super::{Collective, Node, Outline, Raw, grad_enabled, wide};
use shapewise_kernels::processes::Groups;
use shapewise_kernels::{DType, Result};
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

/// A node that the pass has yet to reach, with its gradient so far.
pub(super) struct Pending {
    pub node: Arc<Node>,
    pub sum: Raw,
    /// The gradient's element type. Shares of half precision add up in `f32`, and only their sum is rounded.
    pub dtype: DType,
}

impl Pending {
    fn wide_sum(&mut self) -> Result<&mut Raw> {
        if self.sum.dtype() != wide(self.dtype) {
            self.sum = self.sum.clone().converted(wide(self.dtype))?;
        }
        Ok(&mut self.sum)
    }
}

/// The gradients that are under way, by the ids of their nodes, and by the groups across which they are still to be summed.
#[derive(Default)]
pub(super) struct Frontier(BTreeMap<(u64, Groups), Pending>);

impl Frontier {
    pub fn add(&mut self, node: &Arc<Node>, across: Groups, share: Raw) -> Result<()> {
        let share = if grad_enabled() { share } else { share.array.into() };
        match self.0.entry((node.id(), across)) {
            Entry::Occupied(total) => total.into_mut().wide_sum()?.accumulate(share)?,
            Entry::Vacant(slot) => {
                slot.insert(Pending { node: node.clone(), dtype: share.dtype(), sum: share });
            }
        }
        Ok(())
    }

    /// All that a node has had so far.
    pub fn sums(&self, node: &Node) -> impl Iterator<Item = (Groups, &Raw)> {
        let own = self.0.range((node.id(), Groups::NONE)..=(node.id(), Groups::WORLD));
        own.map(|(&(_, across), pending)| (across, &pending.sum))
    }

    /// The newest node, whose gradient is therefore complete, but for the sums across processes.
    pub fn newest(&self) -> Option<&Arc<Node>> {
        self.0.last_key_value().map(|(_, pending)| &pending.node)
    }

    /// Takes one of the sums of the newest node.
    pub fn pop_term(&mut self) -> Option<(Groups, Pending)> {
        self.0.pop_last().map(|((_, across), pending)| (across, pending))
    }

    /// Takes those of a node's sums that are this process's terms of a larger one.
    pub fn take_terms(&mut self, node: &Node) -> impl Iterator<Item = (Groups, Pending)> {
        let id = node.id();
        [Groups::INNER, Groups::OUTER, Groups::WORLD]
            .into_iter()
            .filter_map(move |across| Some((across, self.0.remove(&(id, across))?)))
    }

    /// The newest node, with its whole gradient. `what` describes the pass.
    pub fn pop(&mut self, what: &dyn Fn() -> String) -> Result<Option<(Arc<Node>, Raw)>> {
        let Some((across, Pending { node, sum, dtype })) = self.pop_term() else { return Ok(None) };
        let summed = |sum: Raw, across: Groups| match across.is_empty() {
            true => Ok(sum),
            false => {
                sum.summed_across(&Collective { what: what().into(), across, varies: node.groups() | across })
            }
        };
        let mut total = summed(sum, across)?;
        while !across.is_empty() && self.newest().is_some_and(|next| next.id() == node.id()) {
            let (across, more) = self.pop_term().expect("it was just seen");
            total = total.converted(wide(dtype))?;
            total.accumulate(summed(more.sum, across)?)?;
        }
        let total = total.converted(dtype)?;
        total.settle_step(node.groups());
        Ok(Some((node, total)))
    }
}

/// Where a rule puts each input's share.
pub struct Sink<'a> {
    pub(super) inputs: &'a [Edge],
    /// The groups across which the rule's shares are only this process's terms, for an input that does not differ too.
    pub(super) groups: Groups,
    pub(super) frontier: &'a mut Frontier,
    pub(super) is_wanted: &'a dyn Fn(&Node) -> bool,
}

impl<'a> Sink<'a> {
    fn node(&self, input: usize) -> Option<&'a Arc<Node>> {
        self.inputs.get(input)?.node.as_ref().filter(|node| (self.is_wanted)(node))
    }

    /// The groups across which the processes' shares for this input add up to its gradient.
    fn across(&self, input: &Node) -> Groups {
        self.groups - input.groups()
    }

    pub fn wants(&self, input: usize) -> bool {
        self.node(input).is_some()
    }

    pub fn add(&mut self, input: usize, share: Raw) -> Result<()> {
        self.add_with(input, || Ok(share))
    }

    /// Computes a share only if its input wants one.
    pub fn add_with(&mut self, input: usize, share: impl FnOnce() -> Result<Raw>) -> Result<()> {
        self.node(input).map_or(Ok(()), |node| self.frontier.add(node, self.across(node), share()?))
    }

    /// Adds what a typed rule has found of a share that is still to be summed across these groups.
    pub(super) fn add_term(&mut self, input: usize, across: Groups, term: Raw) -> Result<()> {
        self.node(input).map_or(Ok(()), |node| self.frontier.add(node, across, term))
    }

    /// Whether a wanted input has had no share yet.
    pub fn is_first(&self, input: usize) -> bool {
        self.node(input).is_some_and(|node| !self.frontier.0.contains_key(&(node.id(), self.across(node))))
    }

    /// A wanted input's gradient so far, writable, for a share that touches only some of it. Taking `n` slices of
    /// one value then costs its size once, not `n` times. It is never in half precision.
    pub fn total(&mut self, input: usize) -> Result<&mut Raw> {
        let node = self.node(input).expect("only a wanted input has a total");
        let total = match self.frontier.0.entry((node.id(), self.across(node))) {
            Entry::Occupied(total) => total.into_mut().wide_sum()?,
            Entry::Vacant(slot) => {
                let outline = self.inputs[input].value.outline();
                let sum = Outline { dtype: wide(outline.dtype), ..outline }.full(0.0)?;
                &mut slot.insert(Pending { node: node.clone(), sum, dtype: outline.dtype }).sum
            }
        };
        total.make_writable()?;
        Ok(total)
    }

    /// In a pass that is recorded, settles the steps that the rule has taken, and ties its shares to `ties`.
    pub(super) fn settle(&mut self, ties: Option<&[Raw]>) {
        for input in 0..self.inputs.len() {
            let Some(node) = self.node(input) else { continue };
            let key = (node.id(), self.across(node));
            if let Some((ties, Pending { sum, .. })) = ties.zip(self.frontier.0.get_mut(&key)) {
                *sum = sum.tied_to(ties);
            }
            self.frontier.sums(node).for_each(|(across, sum)| sum.settle_step(node.groups() | across));
        }
    }
}
