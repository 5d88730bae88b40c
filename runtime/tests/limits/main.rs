//! Attempts to break the library: absurd sizes, too little memory, saves that are cut short, and many threads.

#[cfg(target_os = "linux")]
mod capped;
#[path = "../files/support.rs"]
#[allow(dead_code, reason = "the tests of files use the rest")]
mod files;
#[cfg(unix)]
mod overlap;
#[cfg(unix)]
mod process;
#[cfg(unix)]
mod saves;
mod sizes;
mod threads;

/// The message with which `f` panics, if it does.
fn refusal<R>(f: impl FnOnce() -> R) -> Option<String> {
    let payload = std::panic::catch_unwind(std::panic::AssertUnwindSafe(f)).err()?;
    Some(payload.downcast::<String>().map_or_else(|_| "(not one of our messages)".into(), |message| *message))
}
