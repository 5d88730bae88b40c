//! Replays repeated work as CUDA graphs.
//!
//! The host's code runs every time, so a replay can never be stale. Within [`replay`], its commands are held back and
//! started in batches by the device's queue. Any other use of the stream, by any thread, first starts what is held, so
//! the order never changes.

use std::cell::Cell;

use super::driver::command::Command;
use super::gpu::Gpu;
use crate::Result;

thread_local! {
    /// The device for which this thread is within [`replay`].
    static REPLAYING: Cell<Option<u32>> = const { Cell::new(None) };
}

impl Gpu {
    pub(super) fn is_replaying(&self) -> bool {
        REPLAYING.get() == Some(self.ordinal)
    }

    fn start_now(&self, command: &Command) -> Result<()> {
        // The first use of a kernel, ours or cuBLAS's, may allocate. A command that fails has written nothing.
        self.with_room(|| {
            self.queue.start_held(&self.context)?;
            self.context.bind()?;
            command.start(&self.context)
        })
    }

    /// Has the device run `command` after all earlier work.
    pub(super) fn submit(&self, command: Command) -> Result<()> {
        if !self.is_replaying() {
            return self.start_now(&command);
        }
        if let Some(first_of_kind) = self.queue.hold(&self.context, command)? {
            self.start_now(&first_of_kind)?;
            self.queue.note_started(first_of_kind.kind());
        }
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
            let _ = self.0.queue.start_held(&self.0.context);
        }
    }

    let Some(gpu) = Gpu::get(ordinal).ok().filter(|gpu| !gpu.is_replaying()) else { return step() };
    gpu.queue.begin_step();
    let _scope = Scope(gpu, REPLAYING.replace(Some(ordinal)));
    step()
}

pub(crate) fn replayed_launches(ordinal: u32) -> usize {
    Gpu::get(ordinal).map_or(0, |gpu| gpu.queue.replayed())
}
