//! The nodes of the graph.

use super::{Op, Raw};
use shapewise_kernels::processes::Groups;
use shapewise_kernels::{Array, DType, Dims, Error, Place, Result, Scalar};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// How a value stands to the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GradState {
    /// It is in no graph.
    None,
    /// It was marked, and depends on nothing.
    Leaf,
    /// It was computed from a marked value.
    Derived,
}

/// All of a value but its elements.
#[derive(Clone, Copy, PartialEq)]
pub struct Outline {
    pub dims: Dims,
    pub dtype: DType,
    pub place: Place,
}

impl Outline {
    pub fn of(array: &Array) -> Self {
        Self { dims: array.layout().shape(), dtype: array.dtype(), place: array.place() }
    }

    pub fn full(&self, value: f64) -> Result<Raw> {
        Array::full(&self.dims, Scalar::Float(value), self.dtype, self.place).map(Raw::from)
    }
}

/// What a record keeps of a value.
pub(super) enum Kept {
    Elements(Array),
    Outline(Outline),
}

impl Kept {
    pub fn outline(&self) -> Outline {
        match self {
            Self::Elements(array) => Outline::of(array),
            Self::Outline(outline) => *outline,
        }
    }
}

/// One input of an operation.
pub(super) struct Edge {
    pub node: Option<Arc<Node>>,
    pub value: Kept,
}

/// What the passes need of one operation.
pub(super) struct Record<O: ?Sized = dyn Op> {
    pub inputs: Vec<Edge>,
    pub result: Kept,
    pub op: O,
}

impl Record {
    /// The tracked inputs.
    pub fn edges(&self) -> impl Iterator<Item = (&Arc<Node>, &Kept)> {
        self.inputs.iter().filter_map(|edge| Some((edge.node.as_ref()?, &edge.value)))
    }
}

pub struct Node {
    /// Larger than the id of every input, so that ids are an order in which to run the rules.
    id: u64,
    marked: AtomicBool,
    /// The bits of the groups across which the value differs, with `SETTLED` and `SHOWN`.
    parts: AtomicU8,
    /// Absent in a leaf, and emptied by `backward`. A pass holds a clone while a rule runs, since that may start another.
    record: Option<Mutex<Option<Arc<Record>>>>,
    /// In a leaf that stands for later values of a parameter, the parameter's first node.
    first: Option<Arc<Node>>,
}

/// The groups are known.
const SETTLED: u8 = 4;
/// Every process has this node, whichever steps its own part of the data has taken.
const SHOWN: u8 = 8;

static NEXT_ID: AtomicU64 = AtomicU64::new(0);
static LIVE: AtomicUsize = AtomicUsize::new(0);

impl Node {
    pub(super) fn leaf(marked: bool) -> Arc<Node> {
        Self::new(marked, None, None)
    }

    /// Another leaf of the same parameter as this one.
    pub(super) fn successor(self: &Arc<Node>) -> Arc<Node> {
        let next = Self::new(true, None, Some(self.original().clone()));
        next.settle(self.groups(), true);
        next
    }

    pub(super) fn operation(record: Arc<Record>) -> Arc<Node> {
        LIVE.fetch_add(1, Relaxed);
        Self::new(false, Some(record), None)
    }

    fn new(marked: bool, record: Option<Arc<Record>>, first: Option<Arc<Node>>) -> Arc<Node> {
        let record = record.map(|record| Mutex::new(Some(record)));
        Arc::new(Node {
            id: NEXT_ID.fetch_add(1, Relaxed),
            marked: marked.into(),
            parts: 0.into(),
            record,
            first,
        })
    }

    /// An id above that of every node so far, and not above that of any later one.
    pub fn next_id() -> u64 {
        NEXT_ID.load(Relaxed)
    }

    /// The node under whose id this one's gradient is kept.
    pub(super) fn original(self: &Arc<Node>) -> &Arc<Node> {
        self.first.as_ref().unwrap_or(self)
    }

    pub(super) fn id(&self) -> u64 {
        self.id
    }

    pub(super) fn mark(&self) {
        self.marked.store(true, Relaxed);
    }

    pub(super) fn is_marked(&self) -> bool {
        self.marked.load(Relaxed)
    }

    pub(super) fn groups(&self) -> Groups {
        Groups::from_bits(self.parts.load(Relaxed))
    }

    pub(super) fn is_shown(&self) -> bool {
        self.parts.load(Relaxed) & SHOWN != 0
    }

    /// Sets the groups unless they are known, and says whether it did.
    #[inline]
    pub(super) fn settle(&self, groups: Groups, is_shown: bool) -> bool {
        let is_open = self.parts.load(Relaxed) == 0;
        if is_open {
            self.parts.store(groups.bits() | SETTLED | if is_shown { SHOWN } else { 0 }, Relaxed);
        }
        is_open
    }

    pub(super) fn resettle(&self, groups: Groups) {
        self.parts.store(groups.bits() | SETTLED, Relaxed);
    }

    pub(super) fn is_derived(&self) -> bool {
        self.record.is_some()
    }

    pub(super) fn state(&self) -> GradState {
        if self.is_derived() { GradState::Derived } else { GradState::Leaf }
    }

    fn slot(&self) -> Option<MutexGuard<'_, Option<Arc<Record>>>> {
        self.record.as_ref().map(|slot| slot.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// The record, or `None` for a leaf.
    pub(super) fn record(&self) -> Result<Option<Arc<Record>>> {
        self.slot().map(|slot| slot.clone().ok_or_else(freed)).transpose()
    }

    pub(super) fn take_record(&self) -> Option<Arc<Record>> {
        let record = self.slot()?.take()?;
        LIVE.fetch_sub(1, Relaxed);
        Some(record)
    }

    /// Drops the record, and returns its inputs. A user's rule may hold those too, so it goes while they are alive.
    fn unlink(&self) -> Vec<Edge> {
        let Some(mut record) = self.take_record() else { return Vec::new() };
        Arc::get_mut(&mut record).map(|record| std::mem::take(&mut record.inputs)).unwrap_or_default()
    }
}

impl Drop for Node {
    /// Unlinks the graph with a work list: a chain of operations can be far deeper than the stack.
    fn drop(&mut self) {
        let mut pending = self.unlink();
        while let Some(input) = pending.pop() {
            if let Some(node) = input.node.and_then(Arc::into_inner) {
                pending.extend(node.unlink());
            }
        }
    }
}

#[cold]
pub(super) fn freed() -> Error {
    Error::Invalid(
        "`backward` has already run through this graph, or a part of it, and freed its saved values; compute the \
         value again, add the losses and call `backward` once, or `detach` what is carried over from an earlier step"
            .into(),
    )
}

#[cold]
pub(super) fn no_graph() -> Error {
    Error::Invalid(
        "this value has no graph: nothing it was computed from is marked with `requires_grad`, or it was computed \
         under `no_grad` or from detached values"
            .into(),
    )
}

/// How many recorded operations, on all threads, are still waiting for a backward pass.
pub fn live_nodes() -> usize {
    LIVE.load(Relaxed)
}
