//! Holds commands back, and starts them in batches. A batch that is like an earlier one goes as a graph, in which only
//! the arguments that differ are changed.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use cudarc::driver::sys;

use super::api::checked;
use super::command::{Command, Kind};
use super::context::Context;
use super::graph::{Graph, Recorder};
use crate::Result;
use crate::sync::lock;

/// The commands in a full batch. The GPU has to wait for the host to gather the first.
const LONGEST: usize = 32;
/// Fewer commands than this are started sooner one by one.
const SHORTEST: usize = 4;
/// When this many batches or kinds of command are known, all are forgotten. Those that still recur are soon back.
const MAX_KNOWN: usize = 2048;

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
pub(crate) struct Queue {
    /// Lets other work skip the lock. Memory and results pass between threads through locks, after it is set.
    holds_any: AtomicBool,
    batches: Mutex<Batches>,
}

impl Batches {
    /// The graph that now stands for the held commands, if there is one.
    fn graph(&mut self, context: &Context) -> Option<&Graph> {
        let mut hasher = DefaultHasher::new();
        self.number.hash(&mut hasher);
        self.held.iter().for_each(|command| command.hash_likeness(&mut hasher));
        self.number += 1;
        if self.known.len() >= MAX_KNOWN {
            self.known.clear();
        }
        let entry = self.known.entry(hasher.finish()).and_modify(|known| match known {
            Known::Once => {
                *known =
                    Graph::new(context, &self.held, &mut self.recorder).map_or(Known::Refused, Known::Graph);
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
    fn start(&mut self, context: &Context) -> Result<()> {
        context.bind()?;
        if self.held.len() >= SHORTEST
            && self.graph(context).is_some_and(|graph| graph.start(context).is_ok())
        {
            self.replayed += self.held.len();
            self.held.clear();
        }
        let mut started = 0;
        let result = self.held.iter().try_for_each(|command| {
            // Spare blocks cannot be given up to make room, since the held commands may use them.
            command
                .start(context)
                .or_else(|error| context.trim_pool().map_or(Err(error), |()| command.start(context)))?;
            started += 1;
            Ok(())
        });
        self.held.drain(..started);
        result
    }
}

impl Queue {
    /// Starts the commands that are held back.
    pub fn start_held(&self, context: &Context) -> Result<()> {
        if self.holds_any.load(Ordering::Acquire) {
            let mut batches = lock(&self.batches);
            batches.start(context)?;
            self.holds_any.store(false, Ordering::Release);
        }
        Ok(())
    }

    /// Starts the commands that are held back, and waits for every stream of the context, whoever made it.
    pub fn wait_for_context(&self, context: &Context) -> Result<()> {
        self.start_held(context)?;
        // The driver refuses this while a graph is being recorded, which happens only under the lock.
        let _not_recording = lock(&self.batches);
        context.bind()?;
        // SAFETY: the call takes no argument, and the context is current.
        checked("queued work", unsafe { sys::cuCtxSynchronize() })
    }

    /// Holds `command` back, or returns it if none of its kind has been started before.
    pub fn hold(&self, context: &Context, command: Command) -> Result<Option<Command>> {
        let (kind, mut batches) = (command.kind(), lock(&self.batches));
        if !batches.proven.contains(&kind) {
            return Ok(Some(command));
        }
        if batches.held.len() >= LONGEST {
            batches.start(context)?;
        }
        batches.held.push(command);
        self.holds_any.store(true, Ordering::Release);
        Ok(None)
    }

    /// Notes that a command of this kind has been started, so that later ones may be held.
    pub fn note_started(&self, kind: Kind) {
        let proven = &mut lock(&self.batches).proven;
        if proven.len() >= MAX_KNOWN {
            proven.clear();
        }
        proven.insert(kind);
    }

    /// Counts batches from the start again, so that each meets the graph of its place in an earlier step.
    pub fn begin_step(&self) {
        lock(&self.batches).number = 0;
    }

    /// How many commands have been launched as parts of graphs.
    pub fn replayed(&self) -> usize {
        lock(&self.batches).replayed
    }
}
