//! What the buffers and the hand-off between threads synchronise with. `kernels/models` compiles their files
//! against a module of the same name, in which loom sees every step.

pub(crate) use std::hint::spin_loop;
pub(crate) use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize, fence};
pub(crate) use std::sync::{Mutex, MutexGuard};
pub(crate) use std::thread::yield_now;

/// Declares a `static` of these types. A model makes it afresh for each interleaving.
macro_rules! global {
    ($declaration:item) => {
        $declaration
    };
}
pub(crate) use global;

/// Locks a mutex whose contents a panic cannot leave half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
