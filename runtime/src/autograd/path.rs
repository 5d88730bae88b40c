//! The part of a graph that lies between some values and the results computed from them.

use super::{Node, Outline, Raw};
use shapewise_kernels::Result;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

/// A node on a path.
pub(super) struct Stop {
    pub node: Arc<Node>,
    pub outline: Outline,
    pub is_source: bool,
    /// Whether some of its inputs are on the path too.
    pub has_inputs: bool,
    /// How many operations on the path read it. Being a result counts as well.
    pub readers: usize,
}

/// The nodes that come from a source and lead to a result.
pub struct Path {
    pub(super) stops: BTreeMap<u64, Stop>,
    /// Whether the results also come from a tracked value that is no source, and that is marked or below the floor.
    pub(super) has_other_roots: bool,
    /// Whether an operation on the path [prefers](super::Op::prefers_backward) the backward pass.
    pub prefers_backward: bool,
}

impl Path {
    /// It never looks at the inputs of a node whose id is below `floor`.
    pub(super) fn new<'a>(
        results: impl IntoIterator<Item = &'a Raw>,
        floor: u64,
        is_source: impl Fn(&Arc<Node>) -> bool,
    ) -> Result<Self> {
        let record_of = |node: &Node| if node.id() < floor { Ok(None) } else { node.record() };
        let results = results.into_iter().filter_map(|result| Some((result.node.clone()?, result.outline())));
        let results = Vec::from_iter(results);
        let (mut reached, mut pending) = (BTreeMap::new(), results.clone());
        while let Some((node, outline)) = pending.pop() {
            if let Entry::Vacant(slot) = reached.entry(node.id()) {
                if let Some(record) = record_of(&node)? {
                    pending.extend(record.edges().map(|(input, value)| (input.clone(), value.outline())));
                }
                slot.insert((node, outline));
            }
        }

        let mut path = Self { stops: BTreeMap::new(), has_other_roots: false, prefers_backward: false };
        for (id, (node, outline)) in reached {
            let (is_source, mut has_inputs) = (is_source(&node), false);
            if let Some(record) = record_of(&node)? {
                record.edges().for_each(|(input, _)| has_inputs |= path.count_reader(input));
                path.prefers_backward |= has_inputs && record.op.prefers_backward();
            }
            path.has_other_roots |= !is_source && (id < floor || node.is_marked());
            if is_source || has_inputs {
                path.stops.insert(id, Stop { node, outline, is_source, has_inputs, readers: 0 });
            }
        }
        for (result, _) in &results {
            path.count_reader(result);
        }
        Ok(path)
    }

    /// Returns whether the node is on the path.
    fn count_reader(&mut self, of: &Node) -> bool {
        self.stops.get_mut(&of.id()).map(|stop| stop.readers += 1).is_some()
    }

    pub(super) fn contains(&self, node: &Node) -> bool {
        self.stops.contains_key(&node.id())
    }

    pub(super) fn is_source(&self, node: &Node) -> bool {
        self.stops.get(&node.id()).is_some_and(|stop| stop.is_source)
    }

    pub(super) fn goes_through(&self, node: &Node) -> bool {
        self.stops.get(&node.id()).is_some_and(|stop| stop.has_inputs)
    }

    pub(super) fn sources(&self) -> impl Iterator<Item = (&Arc<Node>, Outline)> {
        self.stops.values().filter(|stop| stop.is_source).map(|stop| (&stop.node, stop.outline))
    }
}
