//! The nodes of the autograd graph, and the switch that stops recording.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use shapewise_kernels::Result;

use super::Raw;
use super::backward::Sink;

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

pub(super) type Rule = Box<dyn FnOnce(Raw, &mut Sink<'_>) -> Result<()> + Send>;

/// What the backward pass needs of one operation.
pub(super) struct Record {
    pub inputs: Vec<Option<Arc<Node>>>,
    pub rule: Rule,
}

pub(super) struct Node {
    /// Larger than the id of every input, so that falling ids are an order in which to run the rules.
    id: u64,
    marked: AtomicBool,
    /// Absent in a leaf, and emptied by the backward pass.
    record: Option<Mutex<Option<Record>>>,
    /// In a leaf that stands for later values of a parameter, the parameter's first node.
    first: Option<Arc<Node>>,
}

static NEXT_ID: AtomicU64 = AtomicU64::new(0);
static LIVE: AtomicUsize = AtomicUsize::new(0);

impl Node {
    pub fn leaf() -> Arc<Node> {
        Self::new(None, None)
    }

    /// Another leaf of the same parameter as this one.
    pub fn successor(self: &Arc<Node>) -> Arc<Node> {
        Self::new(None, Some(self.original().clone()))
    }

    pub fn operation(inputs: Vec<Option<Arc<Node>>>, rule: Rule) -> Arc<Node> {
        LIVE.fetch_add(1, Relaxed);
        Self::new(Some(Mutex::new(Some(Record { inputs, rule }))), None)
    }

    fn new(record: Option<Mutex<Option<Record>>>, first: Option<Arc<Node>>) -> Arc<Node> {
        Arc::new(Node {
            id: NEXT_ID.fetch_add(1, Relaxed),
            marked: AtomicBool::new(record.is_none()),
            record,
            first,
        })
    }

    /// The node under whose id this one's gradient is kept.
    pub fn original(self: &Arc<Node>) -> &Arc<Node> {
        self.first.as_ref().unwrap_or(self)
    }

    pub fn id(&self) -> u64 {
        self.id
    }

    pub fn mark(&self) {
        self.marked.store(true, Relaxed);
    }

    pub fn is_marked(&self) -> bool {
        self.marked.load(Relaxed)
    }

    pub fn state(&self) -> GradState {
        if self.record.is_some() { GradState::Derived } else { GradState::Leaf }
    }

    /// The record's slot, or `None` for a leaf.
    pub fn record(&self) -> Option<MutexGuard<'_, Option<Record>>> {
        self.record.as_ref().map(|slot| slot.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn take_record(&self) -> Option<Record> {
        let record = self.record()?.take()?;
        LIVE.fetch_sub(1, Relaxed);
        Some(record)
    }
}

impl Drop for Node {
    /// Unlinks the graph with a work list: a chain of operations can be far deeper than the stack.
    fn drop(&mut self) {
        let Some(Record { inputs: mut pending, rule }) = self.take_record() else { return };
        // A user's rule may hold its inputs. It goes first, while the list still keeps them alive.
        drop(rule);
        while let Some(input) = pending.pop() {
            if let Some(record) = input.and_then(Arc::into_inner).and_then(|node| node.take_record()) {
                pending.extend(record.inputs);
            }
        }
    }
}

/// How many recorded operations, on all threads, are still waiting for a backward pass.
pub fn live_nodes() -> usize {
    LIVE.load(Relaxed)
}

thread_local! {
    static RECORDING: Cell<bool> = const { Cell::new(true) };
}

/// Whether this thread records operations.
pub fn grad_enabled() -> bool {
    RECORDING.get()
}

/// Runs `f` with recording off on this thread.
pub fn no_grad<R>(f: impl FnOnce() -> R) -> R {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            RECORDING.set(self.0);
        }
    }
    let _restore = Restore(RECORDING.replace(false));
    f()
}
