//! An array together with its place in the autograd graph.

use std::sync::Arc;

use shapewise_kernels::{Array, DType, Dims, Place, Result};

use super::backward::Sink;
use super::graph::{GradState, Node, grad_enabled};

/// A tensor without axis names. Cloning it shares both the storage and the graph node.
#[derive(Clone)]
pub struct Raw {
    pub(super) array: Array,
    pub(super) node: Option<Arc<Node>>,
    /// A frozen parameter's node, set aside so that nothing is recorded, and kept so that it stays the same parameter.
    pub(super) frozen: Option<Arc<Node>>,
}

impl From<Array> for Raw {
    fn from(array: Array) -> Self {
        Self { array, node: None, frozen: None }
    }
}

impl Raw {
    pub fn array(&self) -> &Array {
        &self.array
    }

    pub fn into_array(self) -> Array {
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

    /// The sizes as an owned value, for a gradient rule to keep in place of the data.
    pub(super) fn shape(&self) -> Dims {
        self.array.layout().shape()
    }

    /// Asks for this value's gradient. A value that is already in a graph stays in it, so marking never cuts one.
    pub fn requires_grad(mut self) -> Raw {
        self.set_frozen(false);
        match &self.node {
            Some(node) => node.mark(),
            None => self.node = Some(Node::leaf()),
        }
        self
    }

    /// The same elements, outside any graph.
    pub fn detach(&self) -> Raw {
        self.array.clone().into()
    }

    pub fn grad_state(&self) -> GradState {
        self.node.as_ref().map_or(GradState::None, |node| node.state())
    }

    /// The identity of a marked value: equal for all of its clones, and never used again for another.
    pub fn leaf_id(&self) -> Option<u64> {
        self.node.as_ref().filter(|node| node.is_marked()).map(|node| node.original().id())
    }

    /// Other elements under the same identity, for loading a parameter or moving it to another device.
    pub fn with_array(&self, array: Array) -> Raw {
        debug_assert_eq!(array.dims(), self.dims());
        Raw { array, node: self.node.clone(), frozen: self.frozen.clone() }
    }

    /// Whether an operation on this value would be recorded now.
    pub fn is_tracked(&self) -> bool {
        self.node.is_some() && grad_enabled()
    }

    pub(super) fn tracked_node(&self) -> Option<Arc<Node>> {
        if self.is_tracked() { self.node.clone() } else { None }
    }

    /// The result of an operation that had nothing to do.
    pub(super) fn unchanged(&self) -> Raw {
        Raw { array: self.array.clone(), node: self.tracked_node(), frozen: None }
    }

    /// The result `array` of an operation on `inputs`. If any is tracked, `rule` will be called with the result's
    /// gradient, and hands each input's share to the sink under the input's position.
    ///
    /// A rule captures detached values only, which is what lets a long graph be dropped without recursion.
    pub(super) fn derived(
        array: Array,
        inputs: &[&Raw],
        rule: impl FnOnce(Raw, &mut Sink<'_>) -> Result<()> + Send + 'static,
    ) -> Raw {
        let recorded = inputs.iter().any(|input| input.is_tracked()) && array.dtype().is_float();
        let node = recorded.then(|| {
            Node::operation(inputs.iter().map(|input| input.node.clone()).collect(), Box::new(rule))
        });
        Raw { array, node, frozen: None }
    }

    /// `output` as the result of a user's operation on `inputs`. `gradient` maps the result's gradient to one
    /// gradient for each input, with that input's sizes, element type and device.
    pub fn custom(
        output: &Raw,
        inputs: &[&Raw],
        gradient: impl FnOnce(Raw) -> Result<Vec<Raw>> + Send + 'static,
    ) -> Raw {
        Raw::derived(output.array.clone(), inputs, move |grad, sink| {
            gradient(grad)?.into_iter().enumerate().try_for_each(|(input, share)| sink.add(input, share))
        })
    }
}
