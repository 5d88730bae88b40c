//! Whether this thread records its operations.

use std::cell::Cell;

thread_local! {
    static RECORDING: Cell<bool> = const { Cell::new(true) };
}

pub fn grad_enabled() -> bool {
    RECORDING.get()
}

/// Runs `f` with recording on or off.
pub fn with_grad<R>(enabled: bool, f: impl FnOnce() -> R) -> R {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            RECORDING.set(self.0);
        }
    }
    let _restore = Restore(RECORDING.replace(enabled));
    f()
}

pub fn no_grad<R>(f: impl FnOnce() -> R) -> R {
    with_grad(false, f)
}
