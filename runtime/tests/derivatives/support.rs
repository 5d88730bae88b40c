//! What the tests share.

use shapewise::prelude::*;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;
use std::{env, thread};

axes! { pub N }

pub type Scalar = Tensor![; f64];
pub type Vector = Tensor![N; f64];

/// The step of a central difference in `f64`, and the relative error that it leaves.
pub const STEP: f64 = 1e-5;
pub const ROUGH: f64 = 1e-7;
/// The relative error of a few operations in `f64`.
pub const EXACT: f64 = 1e-12;

pub fn scalar(value: f64) -> Scalar {
    tensor!([; f64] = value)
}

pub fn vector(values: &[f64]) -> Vector {
    Tensor::from_vec(N::of(values.len()), values.to_vec()).unwrap()
}

/// Normal numbers in the shape of `like`. Every element type holds them exactly.
pub fn noise<S: Shape>(like: Tensor<S>, seed: u64) -> Tensor<S, f64> {
    (like.randn_like(&mut seeded(seed)) * 16.0).round().cast::<f64>() / 16.0
}

/// The slope of `f` at 0, by a central difference.
pub fn difference(f: impl Fn(f64) -> f64) -> f64 {
    (f(STEP) - f(-STEP)) / (2.0 * STEP)
}

/// The gradient of `f` at `x`, by central differences.
pub fn differences(f: impl Fn(&[f64]) -> f64, x: &[f64]) -> Vec<f64> {
    let moved = |at: usize, step: f64| {
        let mut x = x.to_vec();
        x[at] += step;
        f(&x)
    };
    (0..x.len()).map(|at| difference(|step| moved(at, step))).collect()
}

#[track_caller]
pub fn assert_near<S: Shape, E: Float>(
    found: &Tensor<S, E>,
    expected: impl IntoIterator<Item = f64>,
    tolerance: f64,
) {
    let (found, expected) = (found.cast::<f64>().to_vec(), Vec::from_iter(expected));
    let is_near = found.iter().zip(&expected).all(|(a, b)| (a - b).abs() <= tolerance * (1.0 + b.abs()));
    assert!(is_near && found.len() == expected.len(), "found {found:?}\nexpected {expected:?}");
}

#[track_caller]
pub fn assert_panics<R>(words: &[&str], f: impl FnOnce() -> R) {
    let payload = catch_unwind(AssertUnwindSafe(f)).err().expect("there was no panic");
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let message = text.or(payload.downcast_ref::<&str>().copied()).unwrap();
    assert!(words.iter().all(|word| message.contains(word)), "{words:?} are not all in: {message}");
}

/// Runs the calling test's body in a process of its own, for counts and settings that a whole process shares.
pub fn alone(body: impl FnOnce()) {
    const FLAG: &str = "SHAPEWISE_TEST_ALONE";
    if env::var_os(FLAG).is_some() {
        body();
    } else {
        let name = thread::current().name().unwrap().to_owned();
        let mut command = Command::new(env::current_exe().unwrap());
        let run = command.args(["--exact", &name, "--nocapture"]).env(FLAG, "1").output().unwrap();
        let [report, errors] = [&run.stdout, &run.stderr].map(|text| String::from_utf8_lossy(text));
        assert!(run.status.success() && report.contains("1 passed"), "{report}{errors}");
        print!("{errors}");
    }
}
