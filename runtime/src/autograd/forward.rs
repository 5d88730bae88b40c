//! The forward pass, which carries tangents from inputs to results along a recorded graph.

use super::frontier::Frontier;
use super::graph::{Edge, freed};
use super::{Node, Path, Raw, Saved, Sink, grad_enabled, with_grad, with_rounding};
use shapewise_kernels::Result;
use std::collections::BTreeMap;

/// The tangents of an operation's inputs. At least one has a tangent, and those of the others are zero.
pub struct Tangents<'a> {
    inputs: &'a [Edge],
    list: Vec<Option<Raw>>,
}

impl Tangents<'_> {
    pub fn has(&self, input: usize) -> bool {
        self.list.get(input).is_some_and(Option::is_some)
    }

    /// Moves a tangent out, so that the rule may write into it.
    pub fn take(&mut self, input: usize) -> Option<Raw> {
        self.list.get_mut(input)?.take()
    }

    pub fn or_zeros(&mut self, input: usize) -> Result<Raw> {
        self.take(input).map_or_else(|| self.inputs[input].value.outline().full(0.0), Ok)
    }

    /// As [`or_zeros`](Self::or_zeros), but the tangent stays here.
    pub fn copy_or_zeros(&self, input: usize) -> Result<Raw> {
        self.list[input].clone().map_or_else(|| self.inputs[input].value.outline().full(0.0), Ok)
    }

    /// The sum of a term for each input that has a tangent.
    pub fn sum(self, mut term: impl FnMut(usize, Raw) -> Result<Raw>) -> Result<Raw> {
        let mut terms = (0..).zip(self.list).filter_map(|(input, tangent)| Some(term(input, tangent?)));
        let mut total = terms.next().expect("a rule is run only if an input has a tangent")?;
        terms.try_for_each(|term| total.accumulate(term?))?;
        Ok(total)
    }
}

impl Path {
    /// The tangents of the results, by their ids, given those of some sources, which must have no inputs on the path.
    /// They are in the graph if recording is on.
    pub(super) fn push(&self, mut tangents: BTreeMap<u64, Raw>) -> Result<BTreeMap<u64, Raw>> {
        let mut reads = BTreeMap::new();
        for (&id, stop) in self.stops.iter().filter(|(_, stop)| stop.has_inputs) {
            let record = stop.node.record()?.ok_or_else(freed)?;
            // The last reader gets the tangent itself, so that it is freed early, or written in place.
            let mut read = |input: &Edge| {
                let id = input.node.as_ref()?.id();
                let left = reads.entry(id).or_insert(self.stops.get(&id)?.readers);
                *left -= 1;
                if *left == 0 { tangents.remove(&id) } else { tangents.get(&id).cloned() }
            };
            let list = Vec::from_iter(record.inputs.iter().map(&mut read));
            if list.iter().any(Option::is_some) {
                let saved = Saved { node: &stop.node, record: &record, in_graph: grad_enabled() };
                let ties = saved.ties(list.iter().flatten())?;
                let mut tangent =
                    with_rounding(None, || record.op.jvp(&saved, Tangents { inputs: &record.inputs, list }))?;
                if !saved.in_graph {
                    tangent = tangent.array.into();
                } else if let Some(ties) = ties {
                    tangent = tangent.tied_to(&ties);
                }
                tangent.settle_step(stop.node.groups());
                tangents.insert(id, tangent);
            }
        }
        Ok(tangents)
    }
}

impl Saved<'_> {
    /// The shares are linear in the result's gradient, so to pull the tangents back to that is to push them forward.
    pub fn jvp_from_vjp(&self, tangents: Tangents<'_>) -> Result<Raw> {
        let (inputs, result) = (&self.record.inputs, self.result_outline());
        let by_node = |(input, tangent): (&Edge, Option<Raw>)| Some((input.node.as_ref()?.id(), tangent?));
        let tangents: BTreeMap<u64, Raw> = inputs.iter().zip(tangents.list).filter_map(by_node).collect();
        let (upstream, floor) = (result.full(1.0)?.variable(), Node::next_id());
        upstream.settle_step(self.node.groups());
        let shares = with_grad(true, || -> Result<_> {
            let (mut frontier, is_wanted) =
                (Frontier::default(), &|node: &Node| tangents.contains_key(&node.id()));
            let mut sink = Sink { inputs, groups: self.groups(), frontier: &mut frontier, is_wanted };
            self.record.op.vjp(self, upstream.clone(), &mut sink)?;
            sink.settle(None);
            // To sum the terms across processes and pull a tangent back through that would give each the same tangent.
            let terms = std::iter::from_fn(|| frontier.pop_term()).map(|(across, term)| {
                let share = term.sum.converted(term.dtype)?;
                share.settle_step(term.node.groups() | across);
                Ok((term.node, share))
            });
            terms.collect::<Result<Vec<_>>>()
        })?;
        let source = upstream.node.as_ref().map(|node| node.id());
        let path = Path::new(shares.iter().map(|(_, share)| share), floor, |node| Some(node.id()) == source)?;
        let seeds = shares.iter().map(|(input, share)| (share, tangents[&input.id()].clone()));
        path.pull(seeds, false)?.into_values().next().map_or_else(|| result.full(0.0), Ok)
    }
}
