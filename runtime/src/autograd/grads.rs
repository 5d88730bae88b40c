//! The gradients that a backward pass returns.

use super::{GradState, Node, Raw, wide};
use shapewise_kernels::Result;
use shapewise_kernels::processes::Groups;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

/// Why a value has no gradient.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MissingGradient {
    NotMarked,
    Frozen,
    NotReached,
    /// It was not reached, but a value of its sizes in another element type was.
    OnlyCast,
    NotLeaf,
}

impl MissingGradient {
    /// Why `grad`, which takes any tracked value, found none.
    pub fn by_grad(of: &Raw) -> Self {
        match of.grad_state() {
            _ if of.is_frozen() => Self::Frozen,
            GradState::None => Self::NotMarked,
            _ => Self::NotReached,
        }
    }
}

impl fmt::Display for MissingGradient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotMarked => "it is not marked; call `requires_grad` on it before computing the loss",
            Self::Frozen => "it is frozen; call `unfreeze` on its module before computing the loss",
            Self::NotReached => {
                "the loss does not depend on it, or does so only through `detach`, `no_grad` or an integer value"
            }
            Self::OnlyCast => {
                "the loss does not depend on it, but on a parameter of its sizes in another element type; a layer's \
                 `cast` has parameters of its own, so train that layer, or keep this one and compute in half precision \
                 with `autocast(DType::BF16, || ..)`"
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
    /// The groups across which each sharded one differs.
    sharded: BTreeMap<u64, Groups>,
    /// The parameters that one pass met both with and without an update.
    mixed: BTreeSet<u64>,
    /// The norms by which a GPU has clipped. One that is not finite has left zeros, which must not pass as gradients.
    pub clipped_norms: Vec<Raw>,
}

impl Grads {
    pub fn get(&self, of: &Raw) -> std::result::Result<Raw, MissingGradient> {
        match (of.leaf_id(), of.grad_state()) {
            (Some(id), _) => self.sums.get(&id).cloned().ok_or_else(|| self.why_not_reached(of)),
            (None, _) if of.is_frozen() => Err(MissingGradient::Frozen),
            (None, GradState::None) => Err(MissingGradient::NotMarked),
            (None, _) => Err(MissingGradient::NotLeaf),
        }
    }

    fn why_not_reached(&self, of: &Raw) -> MissingGradient {
        let is_cast = |grad: &Raw| {
            grad.dims() == of.dims() && grad.dtype() != of.dtype() && grad.dtype() != wide(of.dtype())
        };
        if self.values().any(is_cast) { MissingGradient::OnlyCast } else { MissingGradient::NotReached }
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

    /// The groups across which any gradient differs.
    pub fn groups(&self) -> Groups {
        self.sharded.values().fold(Groups::NONE, |all, &own| all | own)
    }

    /// Some of the gradients, so that across their [`groups`](Self::groups) each element is on one process.
    pub fn distinct(&self) -> impl Iterator<Item = &Raw> {
        let all = self.groups();
        let repeats = move |id| all - self.sharded.get(id).copied().unwrap_or_default();
        self.sums.iter().filter(move |(id, _)| repeats(id).rank() == 0).map(|(_, sum)| sum)
    }

    fn note_groups(&mut self, id: u64, groups: Groups) {
        if !groups.is_empty() {
            self.sharded.insert(id, groups);
        }
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Raw> {
        self.sums.values_mut()
    }

    /// Adds another pass's gradients to these. A sum of half precision is `f32` from then on, or it would stall.
    pub fn accumulate(&mut self, other: Grads) -> Result<()> {
        self.sharded.extend(other.sharded);
        self.mixed.extend(other.mixed);
        self.clipped_norms.extend(other.clipped_norms);
        other.sums.into_iter().try_for_each(|(id, grad)| {
            if let Some(total) = self.sums.get_mut(&id) {
                *total = total.clone().converted(wide(total.dtype()))?;
            }
            self.add(id, grad)
        })
    }

    /// Takes `grad` as the gradient of a marked value, whether or not it had one.
    pub fn replace(&mut self, of: &Raw, grad: Raw) -> std::result::Result<(), MissingGradient> {
        match (of.leaf_id(), self.get(of)) {
            (Some(id), _) => {
                self.note_groups(id, of.groups());
                self.sums.insert(id, grad);
            }
            (None, missing) => drop(missing?),
        }
        Ok(())
    }

    /// Adds the gradient that one pass has found for one node of a parameter.
    pub(super) fn meet(&mut self, node: &Arc<Node>, grad: Raw) -> Result<()> {
        let id = node.original().id();
        self.note_groups(id, node.groups());
        if self.sums.contains_key(&id) {
            self.mixed.insert(id);
        }
        self.add(id, grad)
    }

    fn add(&mut self, id: u64, grad: Raw) -> Result<()> {
        match self.sums.entry(id) {
            Entry::Vacant(slot) => drop(slot.insert(grad)),
            Entry::Occupied(total) => total.into_mut().accumulate(grad)?,
        }
        Ok(())
    }
}
