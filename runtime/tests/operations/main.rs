//! The operation table, and what derives from it.
//!
//! `table/` has one record for each operation, and `records/` says what PyTorch gives for it. From the two,
//! every operation is run in each of its element types and in every layout, and its gradient is checked against both
//! PyTorch and finite differences. So are its `jvp` and its second derivatives, against finite differences.
//! `SHAPEWISE_TEST_DEVICE` names the device; the default is `cpu`. `SHAPEWISE_TEST_RECORDS=conv,sort` runs only the
//! records whose names start so.

mod attention;
mod autograd;
mod call;
mod check;
mod coverage;
mod custom;
mod edges;
mod extremes;
mod fixtures;
mod higher;
mod left_out;
mod losses;
mod matrices;
mod ordering;
mod own;
mod pictures;
#[macro_use]
mod record;
mod refusals;
mod sampling;
mod scatters;
mod seeds;
mod shortcuts;
#[cfg(feature = "fft")]
mod signals;
mod sliding;
mod statistics;
mod table;
mod window_settings;
mod worked;

use shapewise::Device;
use std::sync::LazyLock;

static DEVICE: LazyLock<Device> = LazyLock::new(|| {
    let name = std::env::var("SHAPEWISE_TEST_DEVICE").unwrap_or_else(|_| "cpu".into());
    name.parse().unwrap_or_else(|why| panic!("SHAPEWISE_TEST_DEVICE: {why}"))
});

fn records() -> impl Iterator<Item = &'static record::Record> {
    table::FAMILIES.iter().copied().flatten()
}

/// The message with which `f` panics.
#[track_caller]
fn panic_of<R>(f: impl FnOnce() -> R) -> String {
    let Err(payload) = std::panic::catch_unwind(std::panic::AssertUnwindSafe(f)) else {
        panic!("there was no panic")
    };
    match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => payload.downcast_ref::<&str>().map_or("(no message)", |message| message).into(),
    }
}

#[track_caller]
fn assert_panics<R>(expected: &str, f: impl FnOnce() -> R) {
    let message = panic_of(f);
    assert!(message.contains(expected), "{message:?} lacks {expected:?}");
}
