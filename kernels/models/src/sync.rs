//! Takes the place of `kernels/src/sync.rs`, and lets loom watch plain memory too.

use std::cell::Cell;
use std::ops::Deref;

pub(crate) use loom::hint::spin_loop;
pub(crate) use loom::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize, fence};
pub(crate) use loom::sync::{Mutex, MutexGuard};
pub(crate) use loom::thread::yield_now;

std::thread_local! {
    static INTERLEAVINGS: Cell<usize> = const { Cell::new(0) };
}

pub(crate) fn interleavings() -> usize {
    INTERLEAVINGS.get()
}

pub(crate) fn begin_interleaving() {
    INTERLEAVINGS.set(interleavings() + 1);
}

/// A `static` that each interleaving makes at its first use, which must come before any other thread starts.
///
/// Loom's own `lazy_static!` ends before the destructors of thread-locals, which use these.
pub(crate) struct Global<T: 'static> {
    pub(crate) make: fn() -> T,
    pub(crate) made: std::sync::Mutex<Option<(usize, &'static T)>>,
}

// SAFETY: loom runs all of its threads on one of the system's.
unsafe impl<T> Sync for Global<T> {}

impl<T> Deref for Global<T> {
    type Target = T;

    fn deref(&self) -> &T {
        let mut made = self.made.lock().unwrap();
        made.take_if(|(when, _)| *when != interleavings());
        made.get_or_insert_with(|| (interleavings(), Box::leak(Box::new((self.make)())))).1
    }
}

macro_rules! global {
    ($(#[$attribute:meta])* static $name:ident: $type:ty = $value:expr;) => {
        static $name: $crate::sync::Global<$type> =
            $crate::sync::Global { make: || $value, made: std::sync::Mutex::new(None) };
    };
}
pub(crate) use global;

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap()
}

/// A number in plain memory. Loom fails if a write to it is not ordered with every other access.
#[derive(Default)]
pub(crate) struct Plain(loom::cell::Cell<usize>);

// SAFETY: as for `Global`.
unsafe impl Sync for Plain {}

impl Deref for Plain {
    type Target = loom::cell::Cell<usize>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
