//! Counts the host bytes that live arrays hold. Each thread keeps its own count, since a shared one would cost
//! every small operation two locked instructions. Counts wrap: a buffer may be freed on another thread.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::sync::{AtomicUsize, Mutex, MutexGuard, global, lock};

global! {
    /// The count of threads that have ended.
    static ENDED: AtomicUsize = AtomicUsize::new(0);
}

fn running() -> MutexGuard<'static, Vec<Arc<AtomicUsize>>> {
    global! { static RUNNING: Mutex<Vec<Arc<AtomicUsize>>> = Mutex::new(Vec::new()); }
    lock(&RUNNING)
}

struct Count(Arc<AtomicUsize>);

impl Drop for Count {
    fn drop(&mut self) {
        let mut running = running();
        running.retain(|count| !Arc::ptr_eq(count, &self.0));
        ENDED.fetch_add(self.0.load(Relaxed), Relaxed);
    }
}

thread_local! {
    static OWN: Count = {
        let count = Arc::default();
        running().push(Arc::clone(&count));
        Count(count)
    };
}

#[inline]
pub(crate) fn add(bytes: usize) {
    if OWN.try_with(|own| own.0.store(own.0.load(Relaxed).wrapping_add(bytes), Relaxed)).is_err() {
        ENDED.fetch_add(bytes, Relaxed);
    }
}

/// Exact unless another thread is making or dropping arrays meanwhile.
pub(crate) fn total() -> usize {
    let total =
        running().iter().fold(ENDED.load(Relaxed), |total, count| total.wrapping_add(count.load(Relaxed)));
    total.cast_signed().max(0).cast_unsigned()
}
