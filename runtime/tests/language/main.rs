//! The language, from outside: what compiles, and what it computes. What must not compile is in `ui-tests`.

mod allocations;
mod bits;
mod coexistence;
mod control_flow;
mod declarations;
mod diagrams;
mod everyday;
mod fusion;
mod generics;
mod hygiene;
mod independent;
mod inspection;
mod ownership;
mod parts;
mod plain_values;
mod powers;
mod results;
mod run_time_errors;
mod standard_traits;
mod views;
mod warnings;

use std::panic::{AssertUnwindSafe, catch_unwind};

/// The message with which `f` panics.
fn panic_message<R>(f: impl FnOnce() -> R) -> String {
    let Err(payload) = catch_unwind(AssertUnwindSafe(f)) else { panic!("this should have panicked") };
    *payload.downcast().expect("the message is formatted")
}
