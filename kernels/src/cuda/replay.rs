//! Replays repeated work as CUDA graphs.
//!
//! The host's code runs every time, so a replay can never be stale. Within [`replay`], its commands are held back and
//! started in batches. A batch that is like an earlier one goes as a graph, in which only the arguments that differ
//! are changed. Any other use of the stream, by any thread, first starts what is held, so the order never changes.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::command::{Command, Kind};
use super::gpu::{Gpu, lock};
use super::graph::{Graph, Recorder};
use crate::Result;

/// The commands in a full batch. The GPU has to wait for the host to gather the first.
const LONGEST: usize = 32;
/// Fewer commands than this are started sooner one by one.
const SHORTEST: usize = 4;
/// When this many batches or kinds of command are known, all are forgotten. Those that still recur are soon back.
const MAX_KNOWN: usize = 2048;

thread_local! {
    /// The device for which this thread is within [`replay`].
    static REPLAYING: Cell<Option<u32>> = const { Cell::new(None) };
}

enum Known {
    /// Building a graph takes longer than launching its commands, so it waits until they recur.
    Once,
    Graph(Graph),
    /// The driver or cuBLAS would not make a graph of it, as when memory is short.
    Refused,
}

#[derive(Default)]
struct Batches {
    held: Vec<Command>,
    /// How many batches this step has had. Like batches at different places in it get graphs of their own.
    number: usize,
    known: HashMap<u64, Known>,
    /// Only these kinds, which have been started before, are held. The first of a kind may need memory or be refused,
    /// and a held command that cannot start blocks the device: even the frees that would make room for it.
    proven: HashSet<Kind>,
    recorder: Option<Recorder>,
    replayed: usize,
}

/// A device's commands that are held back, and its graphs.
#[derive(Default)]
pub(super) struct Queue {
    /// Lets other work skip the lock. Memory and results pass between threads through locks, after it is set.
    holds_any: AtomicBool,
    batches: Mutex<Batches>,
}

impl Batches {
    /// The graph that now stands for the held commands, if there is one.
    fn graph(&mut self, gpu: &Gpu) -> Option<&Graph> {
        let mut hasher = DefaultHasher::new();
        self.number.hash(&mut hasher);
        self.held.iter().for_each(|command| command.hash_likeness(&mut hasher));
        self.number += 1;
        if self.known.len() >= MAX_KNOWN {
            self.known.clear();
        }
        let entry = self.known.entry(hasher.finish()).and_modify(|known| match known {
            Known::Once => {
                *known = Graph::new(gpu, &self.held, &mut self.recorder).map_or(Known::Refused, Known::Graph);
            }
            Known::Graph(graph) => match graph.update(&self.held) {
                Ok(true) => {}
                Ok(false) => *known = Known::Once,
                Err(_) => *known = Known::Refused,
            },
            Known::Refused => {}
        });
        if let Known::Graph(graph) = entry.or_insert(Known::Once) { Some(graph) } else { None }
    }

    /// A command that cannot be started stays, with those after it. So every later use of the stream tries it again,
    /// and nothing can read what it should have written.
    fn start(&mut self, gpu: &Gpu) -> Result<()> {
        gpu.bind()?;
        if self.held.len() >= SHORTEST && self.graph(gpu).is_some_and(|graph| graph.start(gpu).is_ok()) {
            self.replayed += self.held.len();
            self.held.clear();
        }
        let mut started = 0;
        let result = self.held.iter().try_for_each(|command| {
            // Spare blocks cannot be given up to make room, since the held commands may use them.
            command
                .start(gpu)
                .or_else(|error| gpu.trim_pool().map_or(Err(error), |()| command.start(gpu)))?;
            started += 1;
            Ok(())
        });
        self.held.drain(..started);
        result
    }
}

impl Gpu {
    pub(super) fn is_replaying(&self) -> bool {
        REPLAYING.get() == Some(self.ordinal)
    }

    /// Starts the commands that are held back.
    pub(super) fn start_held(&self) -> Result<()> {
        if self.queue.holds_any.load(Ordering::Acquire) {
            let mut batches = lock(&self.queue.batches);
            batches.start(self)?;
            self.queue.holds_any.store(false, Ordering::Release);
        }
        Ok(())
    }

    fn start_now(&self, command: &Command) -> Result<()> {
        // The first use of a kernel, ours or cuBLAS's, may allocate. A command that fails has written nothing.
        self.with_room(|| self.start_held().and_then(|()| self.bind()).and_then(|()| command.start(self)))
    }

    /// Has the device run `command` after all earlier work.
    pub(super) fn submit(&self, command: Command) -> Result<()> {
        if !self.is_replaying() {
            return self.start_now(&command);
        }
        let (kind, mut batches) = (command.kind(), lock(&self.queue.batches));
        if !batches.proven.contains(&kind) {
            drop(batches);
            self.start_now(&command)?;
            let proven = &mut lock(&self.queue.batches).proven;
            if proven.len() >= MAX_KNOWN {
                proven.clear();
            }
            proven.insert(kind);
            return Ok(());
        }
        if batches.held.len() >= LONGEST {
            batches.start(self)?;
        }
        batches.held.push(command);
        self.queue.holds_any.store(true, Ordering::Release);
        Ok(())
    }
}

/// Runs `step`, and launches its work on this device as graphs where that has been seen before.
pub(crate) fn replay<R>(ordinal: u32, step: impl FnOnce() -> R) -> R {
    struct Scope(&'static Gpu, Option<u32>);

    impl Drop for Scope {
        fn drop(&mut self) {
            REPLAYING.set(self.1);
            // The next use of the device meets the same failure, and reports it.
            let _ = self.0.start_held();
        }
    }

    let Some(gpu) = Gpu::get(ordinal).ok().filter(|gpu| !gpu.is_replaying()) else { return step() };
    lock(&gpu.queue.batches).number = 0;
    let _scope = Scope(gpu, REPLAYING.replace(Some(ordinal)));
    step()
}

pub(crate) fn replayed_launches(ordinal: u32) -> usize {
    Gpu::get(ordinal).map_or(0, |gpu| lock(&gpu.queue.batches).replayed)
}
