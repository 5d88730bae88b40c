//! What few values have. It shares one pointer, so that the others stay small.

use super::{Node, Raw};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

pub(super) struct Aside {
    /// A frozen parameter's node, set aside so that nothing is recorded, and kept so that it stays the same parameter.
    frozen: Option<Arc<Node>>,
    note: Option<Note>,
}

/// An audit's mark on a value, which its clones share.
#[derive(Clone)]
pub struct Note {
    /// Which audit knows something of the value, and where in its list that is.
    pub entry: (u64, usize),
    /// For a value that has been written to, whether anything has read it since.
    pub is_read: Option<Arc<AtomicBool>>,
}

impl Raw {
    pub(super) fn frozen(&self) -> Option<&Arc<Node>> {
        self.aside.as_ref()?.frozen.as_ref()
    }

    #[inline]
    pub fn note(&self) -> Option<&Note> {
        self.aside.as_ref()?.note.as_ref()
    }

    pub fn set_note(&mut self, note: Option<Note>) {
        self.set_aside(self.frozen().cloned(), note);
    }

    /// With the note of another value that has the same elements, or more of them.
    pub fn noted_as(mut self, other: &Raw) -> Raw {
        self.set_note(other.note().cloned());
        self
    }

    pub(super) fn set_aside(&mut self, frozen: Option<Arc<Node>>, note: Option<Note>) {
        self.aside = (frozen.is_some() || note.is_some()).then(|| Arc::new(Aside { frozen, note }));
    }

    /// Tells an audit that the last write to this value was of use.
    #[inline]
    pub fn mark_read(&self) {
        if let Some(Note { is_read: Some(is_read), .. }) = self.note() {
            is_read.store(true, Relaxed);
        }
    }
}
