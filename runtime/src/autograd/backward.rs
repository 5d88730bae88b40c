//! The backward pass, which carries gradients from results to inputs.

use super::graph::{Edge, freed, no_graph};
use super::{GradState, Grads, Node, Outline, Path, Raw, Saved, grad_enabled, no_grad, wide, with_rounding};
use shapewise_kernels::{DType, Result};
use std::cell::Cell;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// A node that the pass has yet to reach, with its gradient so far.
struct Pending {
    node: Arc<Node>,
    sum: Raw,
    /// The gradient's element type. Shares of half precision add up in `f32`, and only their sum is rounded.
    dtype: DType,
}

impl Pending {
    fn wide_sum(&mut self) -> Result<&mut Raw> {
        if self.sum.dtype() != wide(self.dtype) {
            self.sum = self.sum.clone().converted(wide(self.dtype))?;
        }
        Ok(&mut self.sum)
    }
}

/// The gradients that are under way, by the ids of their nodes.
#[derive(Default)]
pub(super) struct Frontier(BTreeMap<u64, Pending>);

impl Frontier {
    pub fn add(&mut self, node: &Arc<Node>, share: Raw) -> Result<()> {
        let share = if grad_enabled() { share } else { share.array.into() };
        match self.0.entry(node.id()) {
            Entry::Occupied(total) => total.into_mut().wide_sum()?.accumulate(share)?,
            Entry::Vacant(slot) => {
                slot.insert(Pending { node: node.clone(), dtype: share.dtype(), sum: share });
            }
        }
        Ok(())
    }

    /// The newest node, whose gradient is therefore complete.
    pub fn pop(&mut self) -> Result<Option<(Arc<Node>, Raw)>> {
        let Some((_, Pending { node, sum, dtype })) = self.0.pop_last() else { return Ok(None) };
        Ok(Some((node, sum.converted(dtype)?)))
    }
}

/// Where a rule puts each input's share.
pub struct Sink<'a> {
    pub(super) inputs: &'a [Edge],
    pub(super) frontier: &'a mut Frontier,
    pub(super) is_wanted: &'a dyn Fn(&Node) -> bool,
}

impl<'a> Sink<'a> {
    fn node(&self, input: usize) -> Option<&'a Arc<Node>> {
        self.inputs.get(input)?.node.as_ref().filter(|node| (self.is_wanted)(node))
    }

    pub fn wants(&self, input: usize) -> bool {
        self.node(input).is_some()
    }

    pub fn add(&mut self, input: usize, share: Raw) -> Result<()> {
        self.add_with(input, || Ok(share))
    }

    /// Computes a share only if its input wants one.
    pub fn add_with(&mut self, input: usize, share: impl FnOnce() -> Result<Raw>) -> Result<()> {
        self.node(input).map_or(Ok(()), |node| self.frontier.add(node, share()?))
    }

    /// Whether a wanted input has had no share yet.
    pub fn is_first(&self, input: usize) -> bool {
        self.node(input).is_some_and(|node| !self.frontier.0.contains_key(&node.id()))
    }

    /// A wanted input's gradient so far, writable, for a share that touches only some of it. Taking `n` slices of
    /// one value then costs its size once, not `n` times. It is never in half precision.
    pub fn total(&mut self, input: usize) -> Result<&mut Raw> {
        let node = self.node(input).expect("only a wanted input has a total");
        let total = match self.frontier.0.entry(node.id()) {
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
}

impl Path {
    /// The gradients that reach the sources, by their ids, given those of some results. They are in the graph if
    /// recording is on. With `frees`, each operation's saved values are dropped as it is passed.
    pub(super) fn pull<'a>(
        &self,
        seeds: impl IntoIterator<Item = (&'a Raw, Raw)>,
        frees: bool,
    ) -> Result<BTreeMap<u64, Raw>> {
        let (mut frontier, mut found) = (Frontier::default(), BTreeMap::new());
        for (result, seed) in seeds {
            if let Some(node) = result.node.as_ref().filter(|node| self.contains(node)) {
                frontier.add(node, seed)?;
            }
        }
        while let Some((node, upstream)) = frontier.pop()? {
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
    with_rounding(None, || {
        record.op.vjp(&saved, upstream, &mut Sink { inputs: &record.inputs, frontier, is_wanted })
    })?;
    if let Some(observe) = OBSERVER.get() {
        let gradients = record.edges().filter_map(|(input, _)| Some(&frontier.0.get(&input.id())?.sum));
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
    pub fn backward(&self) -> Result<Grads> {
        let root = self.node.as_ref().ok_or_else(no_graph)?;
        let marked = marked_below(root)?;
        let (mut frontier, mut grads) = (Frontier::default(), Grads::default());
        no_grad(|| {
            frontier.add(root, self.outline().full(1.0)?)?;
            while let Some((node, upstream)) = frontier.pop()? {
                if node.is_marked() {
                    grads.meet(node.original().id(), upstream.clone())?;
                }
                if node.state() == GradState::Derived {
                    step(&node, upstream, true, &mut frontier, &|_| true)?;
                }
            }
            for (id, outline) in marked {
                if grads.by_id(id).is_none() {
                    grads.meet(id, outline.full(0.0)?)?;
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

/// The marked values that `root` comes from. This finds a freed node before anything is consumed, so that a refused
/// pass leaves the graph as it was.
fn marked_below(root: &Arc<Node>) -> Result<Vec<(u64, Outline)>> {
    let (mut seen, mut marked, mut pending) = (BTreeSet::new(), Vec::new(), vec![root.clone()]);
    while let Some(node) = pending.pop() {
        let Some(record) = node.record()? else { continue };
        for (input, value) in record.edges().filter(|(input, _)| seen.insert(input.id())) {
            if input.is_marked() {
                marked.push((input.original().id(), value.outline()));
            }
            if input.state() == GradState::Derived {
                pending.push(input.clone());
            }
        }
    }
    Ok(marked)
}
