//! One recorded call of a function, and its derivatives.

use super::graph::{Edge, Kept};
use super::op::link;
use super::{Node, Op, Path, Raw, Saved, Sink, Tangents, grad_enabled, with_grad};
use shapewise_kernels::{Error, Result};
use std::collections::BTreeMap;

/// A call whose operations were recorded, whether or not recording is on around it.
pub struct Recording {
    /// What the function was given.
    inputs: Vec<Raw>,
    pub results: Vec<Raw>,
    /// The nodes of the call have this id or a larger one.
    floor: u64,
    has_tracked_inputs: bool,
}

fn id_of(value: &Raw) -> Option<u64> {
    value.node.as_ref().map(|node| node.id())
}

impl Recording {
    /// Calls `f` with a [variable](Raw::variable) for each input, so that it can be differentiated by them.
    pub fn new(inputs: &[Raw], f: impl FnOnce(&[Raw]) -> Result<Vec<Raw>>) -> Result<Self> {
        let call = Self::transparent(inputs.iter().map(Raw::variable).collect(), f)?;
        Ok(Self { has_tracked_inputs: inputs.iter().any(Raw::is_tracked), ..call })
    }

    /// Calls `f` with the inputs themselves, so that a gradient which it takes is the one that its caller would get.
    pub fn transparent(inputs: Vec<Raw>, f: impl FnOnce(&[Raw]) -> Result<Vec<Raw>>) -> Result<Self> {
        let (has_tracked_inputs, floor) = (inputs.iter().any(Raw::is_tracked), Node::next_id());
        let results = with_grad(true, || f(&inputs))?;
        Ok(Self { inputs, results, floor, has_tracked_inputs })
    }

    /// The way from the inputs to the results.
    pub fn path(&self) -> Result<Path> {
        Path::new(&self.results, self.floor, |node| self.inputs.iter().any(|x| id_of(x) == Some(node.id())))
    }

    /// Runs `derive` with recording on only if a graph outside the call may need it. The variables are no reason.
    pub fn leaving<T>(&self, path: &Path, seeds: &[Raw], derive: impl FnOnce() -> T) -> T {
        let is_needed = self.has_tracked_inputs || path.has_other_roots || seeds.iter().any(Raw::is_tracked);
        with_grad(grad_enabled() && is_needed, derive)
    }

    /// A derivative, [anchored](Raw::anchored_to) to the results.
    pub fn anchor(&self, derivative: Raw) -> Raw {
        self.results.iter().fold(derivative, Raw::anchored_to)
    }

    /// The gradient of each input, given that of each result.
    pub fn pull(&self, path: &Path, upstream: &[Raw]) -> Result<Vec<Raw>> {
        pick(&path.pull(self.results.iter().zip(upstream.iter().cloned()), false)?, &self.inputs)
    }

    /// The tangent of each result, given that of each input.
    pub fn push(&self, path: &Path, tangents: &[Raw]) -> Result<Vec<Raw>> {
        let given =
            self.inputs.iter().zip(tangents).filter_map(|(x, tangent)| Some((id_of(x)?, tangent.clone())));
        pick(&path.push(given.collect())?, &self.results)
    }

    /// One result of a [transparent](Self::transparent) call as that of a single operation, whose rules are to
    /// [call the function again](Saved::vjp_through). It saves the call's inputs. Its further inputs are the tracked
    /// values that the function got by other ways. `op` is told whether the function's rules prefer the backward pass.
    pub fn condensed<O: Op>(&self, result: usize, op: impl FnOnce(bool) -> O) -> Result<Raw> {
        let result = &self.results[result];
        let path = Path::new([result], self.floor, |node| node.id() < self.floor)?;
        if path.stops.is_empty() {
            return Ok(result.detach().noted_as(result));
        }
        let edge = |x: &Raw| {
            let is_used = x.node.as_ref().is_some_and(|node| path.contains(node));
            Edge::to(&if is_used { x.clone() } else { x.detach() }, true)
        };
        let captured =
            path.sources().filter(|(node, _)| self.inputs.iter().all(|x| id_of(x) != Some(node.id())));
        let captured =
            captured.map(|(node, outline)| Edge { node: Some(node.clone()), value: Kept::Outline(outline) });
        let edges = self.inputs.iter().map(edge).chain(captured).collect();
        Ok(link(op(path.prefers_backward), edges, result.array.clone(), false).noted_as(result))
    }
}

/// What a pass has found for each of some values, or zeros.
fn pick(found: &BTreeMap<u64, Raw>, values: &[Raw]) -> Result<Vec<Raw>> {
    let of = |x: &Raw| id_of(x).and_then(|id| found.get(&id).cloned()).map_or_else(|| x.zeros_like(), Ok);
    values.iter().map(of).collect()
}

/// An operation's result, computed again by a function that is differentiated in its place.
struct Repeat {
    result: Raw,
    path: Path,
    /// For each input of the operation that takes part, the id of its node. Several may have the same.
    sources: Vec<(usize, u64)>,
}

impl Saved<'_> {
    /// `f` is given the first `arguments` inputs, and has the others by itself.
    fn repeat(
        &self,
        arguments: usize,
        takes_part: impl Fn(usize) -> bool,
        f: impl FnOnce(&[Raw]) -> Result<Raw>,
    ) -> Result<Repeat> {
        // The arguments have their nodes in any pass, since `f` may take gradients of its own.
        let tracked = Saved { in_graph: true, ..*self };
        let inputs = (0..arguments).map(|input| tracked.input(input)).collect();
        let call = Recording::transparent(inputs, |inputs| Ok(vec![f(inputs)?]))?;
        let source = |input: usize| self.record.inputs[input].node.as_ref().map(|node| node.id());
        let sources = (0..self.input_count()).filter(|&input| takes_part(input));
        let sources = Vec::from_iter(sources.filter_map(|input| Some((input, source(input)?))));
        let path =
            Path::new(&call.results, call.floor, |node| sources.iter().any(|&(_, id)| id == node.id()))?;
        let result = call.results.into_iter().next().expect("the call has one result");
        let has_captures =
            sources.iter().all(|(input, id)| *input < arguments || path.stops.contains_key(id));
        if result.outline() != self.result_outline() || !has_captures {
            let why = "the function given to `recompute` did not do the same when it was run again";
            return Err(Error::Invalid(why.into()));
        }
        Ok(Repeat { result, path, sources })
    }

    /// The `vjp` of an operation that equals `f` of its first `arguments` inputs, which it must have saved.
    pub fn vjp_through(
        &self,
        arguments: usize,
        f: impl FnOnce(&[Raw]) -> Result<Raw>,
        upstream: Raw,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        let floor = Node::next_id();
        let Repeat { result, path, sources } = self.repeat(arguments, |input| sink.wants(input), f)?;
        let mut terms = Vec::new();
        let mut shares = path.pull_terms([(&result, upstream)], !grad_enabled(), Some(&mut terms))?;
        for (id, across, term) in terms {
            let (input, _) = sources.iter().find(|source| source.1 == id).expect("only sources have terms");
            sink.add_term(*input, across, term)?;
        }
        let mut shares = sources.into_iter().filter_map(|(input, id)| Some((input, shares.remove(&id)?)));
        shares.try_for_each(|(input, share)| sink.add(input, share.resettled(self.groups(), floor)))
    }

    /// The `jvp` that goes with [`vjp_through`](Self::vjp_through).
    pub fn jvp_through(
        &self,
        arguments: usize,
        f: impl FnOnce(&[Raw]) -> Result<Raw>,
        mut tangents: Tangents<'_>,
    ) -> Result<Raw> {
        let floor = Node::next_id();
        let Repeat { result, path, sources } = self.repeat(arguments, |input| tangents.has(input), f)?;
        let given = sources.into_iter().filter_map(|(input, id)| Some((id, tangents.take(input)?)));
        Ok(pick(&path.push(given.collect())?, &[result])?.remove(0).resettled(self.groups(), floor))
    }
}
