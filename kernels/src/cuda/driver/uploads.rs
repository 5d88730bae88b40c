//! Keeps the sources of copies to a device alive until the copies have finished.

use std::collections::VecDeque;
use std::sync::Mutex;

use cudarc::driver::sys::{self, CUresult};

use super::api::checked;
use super::context::Context;
use super::event::Event;
use crate::sync::lock;
use crate::{Array, Result};

/// A host that is this many uploads ahead waits, so that page-locked memory cannot pile up.
const MAX_UPLOADS: usize = 16;

/// A copy from page-locked memory that may still be running. Since it holds a share of its source, the
/// source is not freed meanwhile, and a write to it goes to a copy.
struct Upload {
    done: Event,
    _source: Array,
}

/// A device's uploads, oldest first.
#[derive(Default)]
pub(crate) struct Uploads(Mutex<VecDeque<Upload>>);

impl Uploads {
    /// Keeps `source` until `done` is reached.
    pub fn push(&self, done: Event, source: Array) {
        lock(&self.0).push_back(Upload { done, _source: source });
    }

    pub fn release_finished(&self, context: &Context) -> Result<()> {
        let mut uploads = lock(&self.0);
        while let Some(oldest) = uploads.front() {
            context.bind()?;
            let (event, must_wait) = (oldest.done.0.0, uploads.len() >= MAX_UPLOADS);
            // SAFETY: the event is alive.
            match unsafe { if must_wait { sys::cuEventSynchronize(event) } else { sys::cuEventQuery(event) } }
            {
                CUresult::CUDA_ERROR_NOT_READY => break,
                status => checked("uploading", status)?,
            }
            uploads.pop_front();
        }
        Ok(())
    }
}
