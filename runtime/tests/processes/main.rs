//! Sharded axes, against the same computations on whole ones. `cargo test` runs these on one process, and `.ci/checks/mpi`
//! on several, where `SHAPEWISE_TEST_INNER` is the size of an inner group and `SHAPEWISE_TEST_DEVICE` the device.

mod derivatives;
mod failures;
mod files;
mod layers;
mod tensors;
mod training;

use shapewise::prelude::*;
use shapewise::processes::{self, Inner, Outer};
use std::sync::LazyLock;

axes! { B, T, H, F, Class, D = 6 }

type Batch = Shard<B, Outer>;
type Hidden = Shard<F, Inner>;

/// Every test starts with this, which also arranges the processes.
fn device() -> Device {
    static DEVICE: LazyLock<Device> = LazyLock::new(|| {
        let setting = |name, default: &str| std::env::var(name).unwrap_or(default.into());
        processes::arrange(setting("SHAPEWISE_TEST_INNER", "1").parse().unwrap()).unwrap();
        setting("SHAPEWISE_TEST_DEVICE", "cpu").parse().unwrap()
    });
    *DEVICE
}

/// Each parameter and buffer as a file would have it, with all of each axis.
fn whole(model: &dyn Module) -> Vec<(String, Vec<f32>)> {
    let all = model.parameters().into_iter().chain(model.buffers());
    Vec::from_iter(all.filter_map(|it| Some((it.name().to_owned(), it.flat::<f32>().ok()?.to_vec()))))
}

fn gradients(model: &dyn Module, of: &Gradients) -> Vec<(String, Vec<f32>)> {
    Vec::from_iter(
        model
            .parameters()
            .iter()
            .map(|it| (it.name().to_owned(), it.flat_gradient::<f32>(of).unwrap().to_vec())),
    )
}

#[track_caller]
fn assert_near(got: &[(String, Vec<f32>)], want: &[(String, Vec<f32>)]) {
    assert!(!want.is_empty() && got.len() == want.len());
    for ((name, got), (wanted, want)) in got.iter().zip(want) {
        let is_near =
            got.iter().zip(want).all(|(got, want)| (got - want).abs() <= 2e-4 * want.abs().max(1.0));
        assert!(name == wanted && got.len() == want.len() && is_near, "`{name}` is {got:?}, not {want:?}");
    }
}

#[track_caller]
fn assert_panics<R>(expected: &str, f: impl FnOnce() -> R) {
    let Err(payload) = std::panic::catch_unwind(std::panic::AssertUnwindSafe(f)) else {
        panic!("there was no panic")
    };
    let message = payload.downcast::<String>().map_or(String::new(), |message| *message);
    assert!(message.contains(expected), "{message:?} lacks {expected:?}");
}
