//! The assertions about leaks, and the audit's findings. `SHAPEWISE_TEST_DEVICE` names the device of the former.

mod backward;
mod findings;
mod leaks;
mod padding;
mod programs;

use std::panic::{AssertUnwindSafe, catch_unwind};

/// Asserts that `check` fails with all these words, and returns its message.
#[track_caller]
fn fails(words: &[&str], check: impl FnOnce()) -> String {
    let Err(payload) = catch_unwind(AssertUnwindSafe(check)) else { panic!("the check passed") };
    let message: String = *payload.downcast().expect("the message is formatted");
    assert!(words.iter().all(|word| message.contains(word)), "not all of {words:?} are in: {message}");
    message
}

fn device() -> shapewise::Device {
    std::env::var("SHAPEWISE_TEST_DEVICE").as_deref().unwrap_or("cpu").parse().expect("the device opens")
}
