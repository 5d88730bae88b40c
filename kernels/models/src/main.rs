//! Runs the kernels' own files for buffers and for the hand-off between threads under loom, which tries the
//! interleavings of their threads and the stale values that their memory orderings allow.
//!
//! `cargo run` runs every model, and `cargo run -- WORD` those with that in their names.

#![allow(
    dead_code,
    unused_imports,
    unused_macros,
    reason = "the kernels use more of their files than the models do"
)]

/// Loom's threads all run on one of the system's, so they need loom's thread-locals.
macro_rules! thread_local {
    ($(#[$attribute:meta])* static $name:ident: $type:ty = $value:expr;) => {
        loom::thread_local!($(#[$attribute])* static $name: $type = $value);
    };
}

#[path = "../../src/cpu/parallel/crew.rs"]
mod crew;
#[path = "../../src/dims.rs"]
mod dims;
#[path = "../../src/dtype.rs"]
mod dtype;
#[path = "../../src/error.rs"]
mod error;
#[path = "../../src/handle.rs"]
mod handle;
#[path = "../../src/cpu/parallel/job.rs"]
mod job;
#[path = "../../src/layout.rs"]
mod layout;
#[path = "../../src/live_bytes.rs"]
mod live_bytes;
#[path = "../../src/place.rs"]
mod place;
#[path = "../../src/pool.rs"]
mod pool;
#[path = "../../src/rounding.rs"]
mod rounding;
#[path = "../../src/storage.rs"]
mod storage;

mod backend;
mod buffers;
mod cuda;
mod hand_off;
mod sync;

use dims::{AxisSet, Dims, MAX_RANK};
use dtype::{DType, Element, Scalar};
use error::{Error, Result};
use layout::Layout;
use place::Place;

/// How often one interleaving may take the processor from a thread that could go on.
const PREEMPTIONS: usize = 3;

type Model = (&'static str, fn());

fn main() {
    let word = std::env::args().nth(1).unwrap_or_default();
    let models = buffers::MODELS.iter().chain(hand_off::MODELS);
    let chosen: Vec<_> = models.filter(|(name, _)| name.contains(&word)).collect();
    assert!(!chosen.is_empty(), "no model has {word:?} in its name");
    for &(name, model) in chosen {
        let mut builder = loom::model::Builder::new();
        builder.preemption_bound.get_or_insert(PREEMPTIONS);
        let before = sync::interleavings();
        builder.check(move || {
            sync::begin_interleaving();
            model();
        });
        println!("{name}: {} interleavings", sync::interleavings() - before);
    }
}
