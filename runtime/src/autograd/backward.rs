//! The backward pass, which carries gradients from results to inputs.

use super::buckets::Buckets;
use super::frontier::Frontier;
use super::graph::{freed, no_graph};
use super::{Grads, Node, Outline, Path, Raw, Saved, Sink, grad_enabled, no_grad, wide, with_rounding};
use shapewise_kernels::Result;
use shapewise_kernels::processes::Groups;
use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::panic::Location;
use std::sync::Arc;

impl Path {
    /// The gradients that reach the sources, by their ids, given those of some results. They are in the graph if
    /// recording is on. With `frees`, each operation's saved values are dropped as it is passed.
    pub(super) fn pull<'a>(
        &self,
        seeds: impl IntoIterator<Item = (&'a Raw, Raw)>,
        frees: bool,
    ) -> Result<BTreeMap<u64, Raw>> {
        self.pull_terms(seeds, frees, None)
    }

    /// As [`pull`](Self::pull). With `terms`, what is still to be summed across processes goes there instead, so that an
    /// enclosing pass can put it into its buckets.
    pub(super) fn pull_terms<'a>(
        &self,
        seeds: impl IntoIterator<Item = (&'a Raw, Raw)>,
        frees: bool,
        mut terms: Option<&mut Vec<(u64, Groups, Raw)>>,
    ) -> Result<BTreeMap<u64, Raw>> {
        let (mut frontier, mut found) = (Frontier::default(), BTreeMap::new());
        for (result, seed) in seeds {
            if let Some(node) = result.node.as_ref().filter(|node| self.contains(node)) {
                frontier.add(node, Groups::NONE, seed)?;
            }
        }
        while let Some(node) = frontier.newest().cloned() {
            if let Some(terms) = terms.as_mut().filter(|_| !self.goes_through(&node)) {
                for (across, term) in frontier.take_terms(&node) {
                    terms.push((node.id(), across, term.sum.converted(term.dtype)?));
                }
                if frontier.sums(&node).next().is_none() {
                    continue;
                }
            }
            let Some((node, upstream)) = frontier.pop(&|| "the backward pass of a derivative".into())? else {
                break;
            };
            if self.is_source(&node) {
                found.insert(node.id(), upstream.clone());
            }
            if self.goes_through(&node) {
                step(&node, upstream, frees, &mut frontier, &|input| self.contains(input))?;
            }
        }
        Ok(found)
    }
}

/// Runs the rule of one operation.
fn step(
    node: &Arc<Node>,
    upstream: Raw,
    frees: bool,
    frontier: &mut Frontier,
    is_wanted: &dyn Fn(&Node) -> bool,
) -> Result<()> {
    // Another thread's pass can still have freed it.
    let record = if frees { node.take_record() } else { node.record()? }.ok_or_else(freed)?;
    let saved = Saved { node, record: &record, in_graph: grad_enabled() };
    // An operation that rounded its operands has a rule that does so too, wherever the pass is called.
    let mut sink = Sink { inputs: &record.inputs, groups: saved.groups(), frontier, is_wanted };
    let ties = saved.ties([&upstream])?;
    with_rounding(None, || record.op.vjp(&saved, upstream, &mut sink))?;
    if saved.in_graph {
        sink.settle(ties.as_deref());
    }
    if let Some(observe) = OBSERVER.get() {
        let gradients = record.edges().flat_map(|(input, _)| frontier.sums(input).map(|(_, sum)| sum));
        observe(node.id(), &Vec::from_iter(gradients));
    }
    Ok(())
}

/// Is told an operation's id when its rule has run, and the gradients of its inputs so far.
type Observer = fn(u64, &[&Raw]);

thread_local! {
    static OBSERVER: Cell<Option<Observer>> = const { Cell::new(None) };
}

/// Sets who is told of the rules that run on this thread.
pub fn observe_rules(observer: Option<Observer>) {
    OBSERVER.set(observer);
}

impl Raw {
    /// The gradients of the sum of this value's elements, as constants. The graph is freed as it is passed.
    #[track_caller]
    pub fn backward(&self) -> Result<Grads> {
        let (root, line) = (self.node.as_ref().ok_or_else(no_graph)?, Location::caller());
        let what = || format!("`backward`, in {line}");
        let Survey { marked, mut shared } = Survey::below(root)?;
        let (mut frontier, mut grads, mut buckets) =
            (Frontier::default(), Grads::default(), Buckets::new(&what));
        // The leaves whose gradients are on their way, with what they have had that needs no sum across processes.
        let mut awaited = BTreeMap::new();
        no_grad(|| {
            frontier.add(root, Groups::NONE, self.outline().full(1.0)?)?;
            loop {
                // Only nodes that every process has can say what is complete, or the buckets would differ.
                let reached =
                    frontier.newest().map(|node| (node.id(), node.is_shown() || !node.is_derived()));
                if let (id, true) = reached.unwrap_or((0, true))
                    && shared.last().is_some_and(|leaf| leaf.first_use > id)
                {
                    let mut complete = shared.split_off(shared.partition_point(|leaf| leaf.first_use <= id));
                    complete.sort_unstable_by_key(|leaf| leaf.node.id());
                    for Shared { node, .. } in complete {
                        for (across, term) in frontier.take_terms(&node) {
                            awaited.insert(node.id(), (node.clone(), term.dtype, None));
                            buckets.add(node.id(), across, term.sum)?;
                        }
                    }
                    continue;
                }
                let Some((node, upstream)) = frontier.pop(&what)? else { break };
                if let Some((.., own)) = awaited.get_mut(&node.id()) {
                    *own = Some(upstream);
                    continue;
                }
                if node.is_marked() {
                    grads.meet(&node, upstream.clone())?;
                }
                if node.is_derived() {
                    step(&node, upstream, true, &mut frontier, &|_| true)?;
                    buckets.progress()?;
                }
            }
            for (id, mut sum) in buckets.finish()? {
                let (_, dtype, total) = awaited.get_mut(&id).expect("each term was noted");
                if let Some(earlier) = total.take() {
                    sum = sum.converted(wide(*dtype))?;
                    sum.accumulate(earlier)?;
                }
                *total = Some(sum);
            }
            for (node, dtype, total) in awaited.into_values() {
                grads.meet(&node, total.expect("each term has come back").converted(dtype)?)?;
            }
            for (node, outline) in marked {
                if grads.by_id(node.original().id()).is_none() {
                    grads.meet(&node, outline.full(0.0)?)?;
                }
            }
            Ok(grads)
        })
    }

    /// The gradients of the sum of this value's elements by some tracked values, with `None` for each that it does not
    /// come from. They are in the graph if recording is on, and the graph stays whole.
    pub fn gradients_by(&self, sources: &[&Raw]) -> Result<Vec<Option<Raw>>> {
        self.node.as_ref().ok_or_else(no_graph)?;
        // Every clone of a parameter counts, as in `backward`.
        let ids = Vec::from_iter(sources.iter().map(|source| Some(source.node.as_ref()?.original().id())));
        let floor = ids.iter().flatten().min().map_or(u64::MAX, |least| least + 1);
        let path = Path::new([self], floor, |node| ids.contains(&Some(node.original().id())))?;
        let found = path.pull([(self, self.outline().full(1.0)?)], false)?;
        let total = |(source, id): (&&Raw, &Option<u64>)| {
            let mut clones = path.sources().filter(|(node, _)| Some(node.original().id()) == *id).peekable();
            if clones.peek().is_none() {
                return Ok(None);
            }
            let mut shares = clones.filter_map(|(node, _)| found.get(&node.id()).cloned());
            let mut total = shares.next().map_or_else(|| source.zeros_like(), Ok)?;
            shares.try_for_each(|share| total.accumulate(share))?;
            Ok(Some(total.anchored_to(self)))
        };
        sources.iter().zip(&ids).map(total).collect()
    }
}

/// A parameter that is the same on several processes, each of which finds one term of its gradient.
struct Shared {
    node: Arc<Node>,
    /// The id of the last operation that a backward pass meets it in.
    first_use: u64,
}

/// What a root comes from.
struct Survey {
    marked: Vec<(Arc<Node>, Outline)>,
    /// In the order of their first uses.
    shared: Vec<Shared>,
}

impl Survey {
    /// This finds a freed node before anything is consumed, so that a refused pass leaves the graph as it was.
    fn below(root: &Arc<Node>) -> Result<Self> {
        let (mut seen, mut marked, mut pending) = (BTreeSet::new(), Vec::new(), vec![root.clone()]);
        let mut shared = BTreeMap::new();
        while let Some(node) = pending.pop() {
            let Some(record) = node.record()? else { continue };
            for (input, value) in record.edges() {
                if !(node.groups() - input.groups()).is_empty() && !input.is_derived() && input.is_marked() {
                    let leaf = shared
                        .entry(input.id())
                        .or_insert(Shared { node: input.clone(), first_use: u64::MAX });
                    leaf.first_use = leaf.first_use.min(node.id());
                }
                if !seen.insert(input.id()) {
                    continue;
                }
                if input.is_marked() {
                    marked.push((input.clone(), value.outline()));
                }
                if input.is_derived() {
                    pending.push(input.clone());
                }
            }
        }
        let mut shared = Vec::from_iter(shared.into_values());
        shared.sort_by_key(|leaf| leaf.first_use);
        Ok(Self { marked, shared })
    }
}
