//! What an operation tells the graph, and the one function that adds to it.

use super::graph::{Edge, Kept, Node, Outline, Record};
use super::{Raw, Sink, Tangents};
use shapewise_kernels::processes::Groups;
use shapewise_kernels::{Array, Dims, Layout, Result, Scalar};
use std::borrow::Borrow;
use std::sync::Arc;

/// The rules of an operation. It holds its settings and no tracked value: the graph keeps what it [saves](Op::saves).
pub trait Op: Send + Sync + 'static {
    /// The values that the rules read, given which inputs are tracked.
    fn saves(&self, _tracked: InputSet) -> Saves {
        Saves::NOTHING
    }

    /// Hands each wanted input its share of `upstream`, the result's gradient. Where that is 0, it adds nothing.
    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()>;

    /// The result's tangent, given those of some inputs. By default it is derived from [`vjp`](Op::vjp).
    fn jvp(&self, saved: &Saved<'_>, tangents: Tangents<'_>) -> Result<Raw> {
        saved.jvp_from_vjp(tangents)
    }

    /// Whether only `vjp` is sure to do what its author meant, so that a Jacobian must be taken backwards.
    fn prefers_backward(&self) -> bool {
        false
    }

    /// Whether its rules are written in typed operations, which sum across processes by themselves.
    fn is_typed(&self) -> bool {
        false
    }
}

/// Some of an operation's first 64 inputs, by position.
#[derive(Clone, Copy, Default)]
pub struct InputSet(u64);

impl InputSet {
    pub fn contains(self, input: usize) -> bool {
        input < 64 && self.0 >> input & 1 == 1
    }
}

impl FromIterator<usize> for InputSet {
    fn from_iter<I: IntoIterator<Item = usize>>(inputs: I) -> Self {
        Self(inputs.into_iter().filter(|&input| input < 64).fold(0, |set, input| set | 1 << input))
    }
}

/// Which values of an operation the graph keeps.
#[derive(Clone, Copy)]
pub struct Saves {
    pub inputs: InputSet,
    pub result: bool,
}

impl Saves {
    pub const NOTHING: Self = Self { inputs: InputSet(0), result: false };
    pub const INPUTS: Self = Self { inputs: InputSet(u64::MAX), result: false };
    pub const RESULT: Self = Self { inputs: InputSet(0), result: true };
    pub const ALL: Self = Self { result: true, ..Self::INPUTS };

    pub fn inputs(inputs: impl IntoIterator<Item = usize>) -> Self {
        Self { inputs: inputs.into_iter().collect(), result: false }
    }
}

/// `result`, as what `op` has made of `inputs`. It is tracked if any of them is, and if it holds floats.
#[inline]
pub fn record(op: impl Op, inputs: &[impl Borrow<Raw>], result: Array) -> Raw {
    let inputs = inputs.iter().map(Borrow::borrow);
    if !(inputs.clone().any(Raw::is_tracked) && result.dtype().is_float()) {
        return result.into();
    }
    let tracked = inputs.clone().enumerate().filter_map(|(at, input)| input.node.as_ref().map(|_| at));
    let saves = op.saves(tracked.collect());
    let edges = inputs.enumerate().map(|(at, input)| Edge::to(input, saves.inputs.contains(at)));
    link(op, edges.collect(), result, saves.result)
}

pub(super) fn link(op: impl Op, inputs: Vec<Edge>, array: Array, saves_result: bool) -> Raw {
    let record = Arc::new(Record { inputs, result: Kept::of(&array, saves_result), op });
    Raw::new(array, Some(Node::operation(record)))
}

impl Edge {
    pub fn to(input: &Raw, is_saved: bool) -> Self {
        Self { node: input.node.clone(), value: Kept::of(&input.array, is_saved) }
    }
}

impl Kept {
    fn of(array: &Array, is_saved: bool) -> Self {
        if !is_saved {
            return Self::Outline(Outline::of(array));
        }
        // To share a buffer that is being filled would make each write copy it, and the graph would keep every copy.
        let copy = if array.is_being_filled() { copy_of_part(array) } else { None };
        Self::Elements(copy.unwrap_or_else(|| array.clone()))
    }
}

/// A copy, if `array` reads at most half of its buffer. What it repeats along an axis is counted and stored once.
fn copy_of_part(array: &Array) -> Option<Array> {
    let (layout, rank) = (array.layout(), array.dims().len());
    if layout.without(layout.repeating(rank)).count() > array.storage_bytes() / array.dtype().size() / 2 {
        return None;
    }
    array.copy_distinct(rank).ok()
}

/// An array of this outline that takes the memory of one element.
fn placeholder(Outline { dims, dtype, place }: Outline) -> Result<Array> {
    let repeated = Layout::new(&dims, &Dims::filled(0, dims.len()), 0);
    Ok(Array::full(&[], Scalar::Int(0), dtype, place)?.into_view(repeated))
}

/// An operation's values, as its rules see them. In a pass that is recorded, they are in the graph.
pub struct Saved<'a> {
    pub(super) node: &'a Arc<Node>,
    pub(super) record: &'a Record,
    pub(super) in_graph: bool,
}

impl Saved<'_> {
    fn value(&self, value: &Kept, node: Option<&Arc<Node>>) -> Raw {
        let Kept::Elements(array) = value else { unreachable!("a rule reads only what its operation saves") };
        Raw::new(array.clone(), node.filter(|_| self.in_graph).cloned())
    }

    pub fn input(&self, input: usize) -> Raw {
        let Edge { node, value } = &self.record.inputs[input];
        self.value(value, node.as_ref())
    }

    /// An input that the operation may lack, and that would be among its last.
    pub fn optional(&self, input: usize) -> Option<Raw> {
        (input < self.input_count()).then(|| self.input(input))
    }

    pub fn result(&self) -> Raw {
        self.value(&self.record.result, Some(self.node))
    }

    /// A value that has the result's place in the graph but not its elements, only to be named as an input.
    pub fn stand_in(&self) -> Result<Raw> {
        Ok(Raw::new(placeholder(self.result_outline())?, self.in_graph.then(|| self.node.clone())))
    }

    /// Likewise for an input, if it is tracked in this pass.
    pub fn input_stand_in(&self, input: usize) -> Result<Option<Raw>> {
        let node = self.record.inputs[input].node.clone().filter(|_| self.in_graph);
        node.map(|node| Ok(Raw::new(placeholder(self.outline(input))?, Some(node)))).transpose()
    }

    /// The groups across which the rules' steps differ, unless their types say that.
    pub fn groups(&self) -> Groups {
        if self.record.op.is_typed() { Groups::NONE } else { self.node.groups() }
    }

    pub fn input_count(&self) -> usize {
        self.record.inputs.len()
    }

    /// The sizes, element type and device of an input, saved or not.
    pub fn outline(&self, input: usize) -> Outline {
        self.record.inputs[input].value.outline()
    }

    pub fn result_outline(&self) -> Outline {
        self.record.result.outline()
    }
}
