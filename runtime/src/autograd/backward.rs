//! The backward pass, and the gradients that it returns.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fmt;
use std::sync::Arc;

use shapewise_kernels::{Array, Binary, DType, Error, Layout, Result, Scalar};

use super::graph::{GradState, Node, no_grad};
use super::{Expr, Raw, wide};

/// Why a backward pass did not run.
#[derive(Debug)]
pub enum BackwardError {
    /// The value is in no graph.
    NoGraph,
    /// An earlier pass has freed some of the graph.
    Freed,
    Kernel(Error),
}

impl From<Error> for BackwardError {
    fn from(error: Error) -> Self {
        Self::Kernel(error)
    }
}

impl fmt::Display for BackwardError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoGraph => f.write_str(
                "this value has no graph: nothing it was computed from is marked with `requires_grad`, or it was \
                 computed under `no_grad` or from detached values",
            ),
            Self::Freed => f.write_str(
                "`backward` has already run through this graph, or a part of it, and freed its saved values; \
                 compute the value again, add the losses and call `backward` once, or `detach` what is carried \
                 over from an earlier step",
            ),
            Self::Kernel(error) => error.fmt(f),
        }
    }
}

/// Why a value has no gradient.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MissingGradient {
    NotMarked,
    Frozen,
    NotReached,
    NotLeaf,
}

impl fmt::Display for MissingGradient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotMarked => "it is not marked; call `requires_grad` on it before computing the loss",
            Self::Frozen => "it is frozen; call `unfreeze` on its module before computing the loss",
            Self::NotReached => {
                "the loss does not depend on it, or does so only through `detach`, `no_grad` or an integer value"
            }
            Self::NotLeaf => {
                "it was computed from a marked tensor (a view or a write counts), and only marked tensors keep \
                 their gradients; ask for the original's, or call `requires_grad` on this one too; to update a \
                 parameter, write to it under `no_grad`"
            }
        })
    }
}

/// The gradients of the marked values that one backward pass reached, by [`Raw::leaf_id`].
#[derive(Clone, Default)]
pub struct Grads {
    sums: BTreeMap<u64, Raw>,
    /// The parameters that one pass met both with and without an update.
    mixed: BTreeSet<u64>,
    /// The norms by which a GPU has clipped. One that is not finite has left zeros, which must not pass as gradients.
    pub clipped_norms: Vec<Raw>,
}

impl Grads {
    pub fn get(&self, of: &Raw) -> std::result::Result<Raw, MissingGradient> {
        match (of.leaf_id(), of.grad_state()) {
            (Some(id), _) => self.sums.get(&id).cloned().ok_or(MissingGradient::NotReached),
            (None, _) if of.is_frozen() => Err(MissingGradient::Frozen),
            (None, GradState::None) => Err(MissingGradient::NotMarked),
            (None, _) => Err(MissingGradient::NotLeaf),
        }
    }

    pub fn by_id(&self, id: u64) -> Option<&Raw> {
        self.sums.get(&id)
    }

    /// Whether this parameter's gradient includes that of a clone with [other values](Raw::leave_clones).
    pub fn is_mixed(&self, id: u64) -> bool {
        self.mixed.contains(&id)
    }

    pub fn len(&self) -> usize {
        self.sums.len()
    }

    /// Every gradient, in the order in which the values were marked.
    pub fn values(&self) -> impl Iterator<Item = &Raw> + Clone {
        self.sums.values()
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Raw> {
        self.sums.values_mut()
    }

    /// Adds another pass's gradients to these. A sum of half precision is `f32` from then on, or it would stall.
    pub fn accumulate(&mut self, other: Grads) -> Result<()> {
        self.mixed.extend(other.mixed);
        self.clipped_norms.extend(other.clipped_norms);
        other.sums.into_iter().try_for_each(|(id, grad)| {
            if let Some(total) = self.sums.get_mut(&id) {
                *total = total.cast(wide(total.dtype()))?;
            }
            self.add(id, grad)
        })
    }

    fn add(&mut self, id: u64, grad: Raw) -> Result<()> {
        match self.sums.entry(id) {
            Entry::Vacant(slot) => drop(slot.insert(grad)),
            Entry::Occupied(total) => add_to(total.into_mut(), grad)?,
        }
        Ok(())
    }
}

/// Adds in whichever of the two buffers is free to be written. The total keeps its element type.
fn add_to(total: &mut Raw, mut share: Raw) -> Result<()> {
    if !total.is_writable() && share.is_writable() && share.dtype() == total.dtype() {
        std::mem::swap(total, &mut share);
    }
    total.write_all(Some(Binary::Add), Expr::leaf(&share).cast(total.dtype()))
}

/// A node that the pass has yet to reach, with its gradient so far.
struct Pending {
    node: Arc<Node>,
    sum: Raw,
    /// The gradient's element type. Shares of half precision add up in `f32`, and only their sum is rounded.
    dtype: DType,
}

impl Pending {
    fn new(node: &Arc<Node>, share: Raw) -> Self {
        Self { node: node.clone(), dtype: share.dtype(), sum: share }
    }

    fn wide_sum(&mut self) -> Result<&mut Raw> {
        if self.sum.dtype() != wide(self.dtype) {
            self.sum = self.sum.cast(wide(self.dtype))?;
        }
        Ok(&mut self.sum)
    }
}

/// Where a gradient rule puts each input's share.
pub(super) struct Sink<'a> {
    inputs: &'a [Option<Arc<Node>>],
    pending: &'a mut BTreeMap<u64, Pending>,
}

impl Sink<'_> {
    pub fn wants(&self, input: usize) -> bool {
        self.inputs[input].is_some()
    }

    pub fn add(&mut self, input: usize, share: Raw) -> Result<()> {
        let Some(node) = &self.inputs[input] else { return Ok(()) };
        let share = Raw::from(share.into_array());
        match self.pending.entry(node.id()) {
            Entry::Vacant(slot) => drop(slot.insert(Pending::new(node, share))),
            Entry::Occupied(total) => add_to(total.into_mut().wide_sum()?, share)?,
        }
        Ok(())
    }

    /// Computes a share only if its input wants one.
    pub fn add_with(&mut self, input: usize, share: impl FnOnce() -> Result<Raw>) -> Result<()> {
        if self.wants(input) { self.add(input, share()?) } else { Ok(()) }
    }

    /// A wanted input's gradient so far, writable, for a share that touches only some of it. Taking `n` slices of
    /// one value then costs its size once, not `n` times. It is never in half precision.
    pub fn total(&mut self, input: usize, dims: &[usize], like: &Raw) -> Result<&mut Raw> {
        let node = self.inputs[input].as_ref().expect("only a wanted input has a total");
        let total = match self.pending.entry(node.id()) {
            Entry::Occupied(total) => total.into_mut().wide_sum()?,
            Entry::Vacant(slot) => {
                let zeros = Array::full(dims, Scalar::Float(0.0), wide(like.dtype()), like.place())?;
                &mut slot.insert(Pending { node: node.clone(), sum: zeros.into(), dtype: like.dtype() }).sum
            }
        };
        total.make_writable()?;
        Ok(total)
    }

    /// Adds `share` to the part of an input's gradient that `region` picks.
    pub fn add_region(
        &mut self,
        input: usize,
        dims: &[usize],
        region: impl FnOnce(&Layout) -> Layout,
        share: &Raw,
    ) -> Result<()> {
        let total = self.total(input, dims, share)?;
        let region = region(total.array.layout());
        total.write(&region, Some(Binary::Add), share.wide())
    }
}

impl Raw {
    /// The gradients of the sum of this value's elements. Each operation's saved values are freed as it is passed.
    pub fn backward(&self) -> std::result::Result<Grads, BackwardError> {
        let root = self.node.as_ref().ok_or(BackwardError::NoGraph)?;
        check_whole(root)?;
        let seed = Array::full(self.dims(), Scalar::Float(1.0), self.dtype(), self.place())?;
        let mut pending = BTreeMap::from([(root.id(), Pending::new(root, seed.into()))]);
        let mut grads = Grads::default();
        no_grad(|| {
            while let Some((_, Pending { node, sum, dtype })) = pending.pop_last() {
                let grad = if sum.dtype() == dtype { sum } else { sum.cast(dtype)? };
                if node.is_marked() {
                    let id = node.original().id();
                    if grads.sums.contains_key(&id) {
                        grads.mixed.insert(id);
                    }
                    grads.add(id, grad.clone())?;
                }
                if node.state() == GradState::Derived {
                    // Another thread's pass can still get here first.
                    let record = node.take_record().ok_or(BackwardError::Freed)?;
                    (record.rule)(grad, &mut Sink { inputs: &record.inputs, pending: &mut pending })?;
                }
            }
            Ok(grads)
        })
    }
}

/// Looks for a freed node before anything is consumed, so that a refused pass leaves the graph as it was.
fn check_whole(root: &Arc<Node>) -> std::result::Result<(), BackwardError> {
    let mut seen = HashSet::new();
    let mut pending = vec![root.clone()];
    while let Some(node) = pending.pop() {
        if let Some(slot) = node.record() {
            let inputs = slot.as_ref().ok_or(BackwardError::Freed)?.inputs.iter().flatten();
            pending.extend(inputs.filter(|input| seen.insert(input.id())).cloned());
        }
    }
    Ok(())
}
