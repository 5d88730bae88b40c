//! An array together with its place in the graph.

use super::aside::Aside;
use super::{GradState, Node, Outline, grad_enabled};
use shapewise_kernels::{Array, DType, Dims, Place, Result};
use std::sync::Arc;

/// A tensor without axis names. Cloning it shares both the storage and the graph node.
#[derive(Clone)]
pub struct Raw {
    pub(crate) array: Array,
    pub(super) node: Option<Arc<Node>>,
    pub(super) aside: Option<Arc<Aside>>,
}

impl From<Array> for Raw {
    fn from(array: Array) -> Self {
        Self::new(array, None)
    }
}

impl Raw {
    /// The value that `node` stands for, which these must be the elements of.
    #[inline]
    pub fn new(array: Array, node: Option<Arc<Node>>) -> Self {
        Self { array, node, aside: None }
    }

    pub fn array(&self) -> &Array {
        self.mark_read();
        &self.array
    }

    pub fn into_array(self) -> Array {
        self.mark_read();
        self.array
    }

    pub fn dims(&self) -> &[usize] {
        self.array.dims()
    }

    pub fn rank(&self) -> usize {
        self.dims().len()
    }

    pub fn count(&self) -> usize {
        self.array.layout().count()
    }

    pub fn dtype(&self) -> DType {
        self.array.dtype()
    }

    pub fn place(&self) -> Place {
        self.array.place()
    }

    /// The sizes, as a value.
    pub fn shape(&self) -> Dims {
        self.array.layout().shape()
    }

    /// Asks for this value's gradient. A value that is already in a graph stays in it, so marking never cuts one.
    pub fn requires_grad(mut self) -> Raw {
        self.set_frozen(false);
        match &self.node {
            Some(node) => node.mark(),
            None => {
                // A new parameter is no longer what it was made from.
                self.mark_read();
                self.set_note(None);
                self.node = Some(Node::leaf(true));
            }
        }
        self
    }

    /// The same elements, outside any graph.
    pub fn detach(&self) -> Raw {
        self.array().clone().into()
    }

    pub fn grad_state(&self) -> GradState {
        self.node.as_ref().map_or(GradState::None, |node| node.state())
    }

    /// The id of the operation that gave this value. Later operations have larger ones.
    pub fn operation_id(&self) -> Option<u64> {
        self.node.as_ref().filter(|node| node.state() == GradState::Derived).map(|node| node.id())
    }

    /// The identity of a marked value: equal for all of its clones, and never used again for another.
    pub fn leaf_id(&self) -> Option<u64> {
        self.node.as_ref().filter(|node| node.is_marked()).map(|node| node.original().id())
    }

    /// Other elements under the same identity, for loading a parameter or moving it to another device.
    pub fn with_array(&self, array: Array) -> Raw {
        debug_assert_eq!(array.dims(), self.dims());
        let mut new = Raw::new(array, self.node.clone());
        new.set_aside(self.frozen().cloned(), None);
        new
    }

    /// Whether an operation on this value would be recorded now.
    pub fn is_tracked(&self) -> bool {
        self.node.is_some() && grad_enabled()
    }

    pub fn tracked_node(&self) -> Option<Arc<Node>> {
        if self.is_tracked() { self.node.clone() } else { None }
    }

    /// The result of an operation that had nothing to do.
    pub fn unchanged(&self) -> Raw {
        Raw::new(self.array.clone(), self.tracked_node())
    }

    pub fn outline(&self) -> Outline {
        Outline::of(&self.array)
    }

    pub fn zeros_like(&self) -> Result<Raw> {
        self.outline().full(0.0)
    }

    /// Whether a write would need no copy.
    pub fn is_writable(&self) -> bool {
        self.array.is_writable() && !self.array.layout().overlaps()
    }

    /// Copies the elements if they are shared, mapped from a file or repeated. This can change the layout.
    pub fn make_writable(&mut self) -> Result<()> {
        if !self.is_writable() {
            self.array = self.array.copy()?;
            self.array.note_filling();
        }
        Ok(())
    }
}
