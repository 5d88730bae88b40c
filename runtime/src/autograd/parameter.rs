//! Values that keep their identity while they are frozen, loaded and updated.

use super::{GradState, Node, Raw};
use std::sync::{Arc, Weak};

/// Tells whether any clone of a parameter still exists, without keeping one.
#[derive(Clone)]
pub struct Watch(Weak<Node>);

impl Watch {
    pub fn is_alive(&self) -> bool {
        self.0.strong_count() > 0
    }
}

impl Raw {
    /// Which parameter this is, frozen or not: equal for all of its clones.
    pub fn identity(&self) -> Option<u64> {
        let node = self.node.as_ref().or(self.frozen())?;
        (node.state() == GradState::Leaf).then(|| node.original().id())
    }

    pub fn is_frozen(&self) -> bool {
        self.frozen().is_some()
    }

    /// Whether a clone of this parameter exists, or a graph that used it.
    pub fn has_clones(&self) -> bool {
        self.frozen().is_some() || self.node.as_ref().is_some_and(|node| Arc::strong_count(node) > 1)
    }

    /// Stops or resumes recording for this value alone, and not for its clones.
    pub fn set_frozen(&mut self, frozen: bool) {
        let node = self.node.take().or(self.frozen().cloned());
        let (node, aside) = if frozen { (None, node) } else { (node, None) };
        self.node = node;
        self.set_aside(aside, self.note().cloned());
    }

    /// Whether both read the very same memory in the same order.
    pub fn is_alias(&self, other: &Raw) -> bool {
        self.array.shares_storage(&other.array) && self.array.layout() == other.array.layout()
    }

    pub fn watch(&self) -> Watch {
        let node = self.node.as_ref().or(self.frozen());
        Watch(node.map_or_else(Weak::new, |node| Arc::downgrade(node.original())))
    }

    /// Leaves a parameter's clones behind, as it gets new values. They stay the same parameter, but a backward pass
    /// can tell that it has met both.
    pub fn leave_clones(&mut self) {
        if let Some(node) = self.node.as_mut().filter(|node| Arc::strong_count(node) > 1) {
            *node = node.successor();
        }
    }
}
