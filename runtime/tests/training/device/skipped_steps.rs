//! Gradients that are NaN, infinite or too large.

use super::device;
use crate::support::{assert_panics, assert_says, scratch};
use shapewise::optim::{Adam, AdamW, Schedule, Sgd};
use shapewise::prelude::*;
use shapewise::{Gradients, bf16, f16};
use std::process::Command;
use std::{env, fs, thread};

axes! { F = 3 }

#[derive(Module)]
struct Pair<E: Float> {
    first: Tensor![F; E],
    second: Tensor![F; E],
}

impl<E: Float> Pair<E> {
    fn new(device: Device) -> Self {
        let start = || tensor!([F] = [1.0, -2.0, 0.5]).cast::<E>().to(&device).requires_grad();
        Self { first: start(), second: start() }
    }

    /// Ordinary gradients, but for `slope` in the last element of the second.
    fn gradients(&self, slope: f64) -> Gradients {
        let times = |w: &Tensor![F; E], last: f64| {
            (w * &tensor!([F; f64] = [0.5, -0.25, last]).cast::<E>().to(&w.device()))
                .sum(F)
                .to(&Device::cpu())
        };
        let mut grads = times(&self.first, 1.0).backward();
        grads.accumulate(times(&self.second, slope).backward());
        grads
    }

    fn values(&self) -> Vec<f64> {
        [&self.first, &self.second].iter().flat_map(|w| w.detach().cast::<f64>().to_vec()).collect()
    }

    fn train(&mut self, optimizer: &mut dyn Optimizer, slopes: &[f64]) -> Vec<f64> {
        for &slope in slopes {
            let grads = self.gradients(slope);
            optimizer.step(self, &grads);
        }
        self.values()
    }
}

fn optimizers() -> [Box<dyn Optimizer>; 5] {
    [
        Box::new(Sgd::new(0.1)),
        Box::new(Sgd::new(0.1).momentum(0.8).weight_decay(0.2)),
        Box::new(Sgd::new(0.1).nesterov_momentum(0.8)),
        Box::new(Adam::new(0.1).weight_decay(0.2)),
        Box::new(AdamW::new(0.1)),
    ]
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64]) {
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6), "{found:?}, not {expected:?}");
}

#[test]
fn a_run_with_skipped_steps_equals_one_without_them() {
    fn check<E: Float>() {
        for (mut spoilt, mut clean) in optimizers().into_iter().zip(optimizers()) {
            let slopes = [f64::NAN, 2.0, f64::INFINITY, f64::NEG_INFINITY, -1.0, 3.0];
            let found = Pair::<E>::new(device()).train(&mut *spoilt, &slopes);
            assert_eq!(found, Pair::<E>::new(device()).train(&mut *clean, &[2.0, -1.0, 3.0]), "{spoilt:?}");
            assert_eq!((spoilt.steps(), spoilt.skipped_steps(), clean.skipped_steps()), (6, 3, 0));
        }
    }
    check::<f32>();
    check::<f64>();
    check::<f16>();
    check::<bf16>();
}

#[test]
fn the_schedule_moves_on_and_adams_count_does_not() {
    // Under a constant gradient, each of Adam's corrected steps is the learning rate.
    let mut optimizer = Adam::new(Schedule::stepped(1.0, 0.5, 1));
    let found = Pair::<f32>::new(device()).train(&mut optimizer, &[f64::NAN, 1.0, f64::NAN, 1.0]);
    assert_near(&found, &[0.375, -1.375, -0.125, 0.375, -1.375, -0.125]);
}

#[test]
fn a_parameter_that_sits_out_keeps_its_own_count_and_is_not_looked_at() {
    let (mut pair, mut optimizer) = (Pair::<f32>::new(device()), Adam::new(0.25));
    pair.train(&mut optimizer, &[f64::NAN, 1.0]);
    let grads = pair.gradients(f64::NAN);
    optimizer.step(&mut pair.first, &grads);
    assert_near(&pair.train(&mut optimizer, &[f64::NAN, 1.0]), &[0.25, -1.25, -0.25, 0.5, -1.5, 0.0]);
    assert_eq!(optimizer.skipped_steps(), 2);
}

#[test]
fn a_model_on_two_devices_skips_as_one() {
    let others = [Some(Device::cpu()), Device::cuda(1).ok().filter(|_| device() != Device::cpu())];
    for other in others.into_iter().flatten() {
        for (here, there) in [(device(), other), (other, device())] {
            let (mut pair, mut optimizer) = (Pair::<f32>::new(here), Adam::new(0.25));
            pair.second.move_to(&there);
            let found = pair.train(&mut optimizer, &[1.0, f64::NAN, 1.0]);
            assert_near(&found, &[0.5, -1.5, 0.0, 0.5, -1.5, 0.0]);
            assert_eq!(optimizer.skipped_steps(), 1);
        }
    }
}

#[test]
fn a_finite_gradient_is_skipped_only_if_it_would_overflow() {
    fn skips<E: Float>(mut optimizer: impl Optimizer, slope: f64) -> bool {
        let mut pair = Pair::<E>::new(device());
        let (before, after) = (pair.values(), pair.train(&mut optimizer, &[slope]));
        assert!(after.iter().all(|value| value.is_finite()));
        assert_eq!(optimizer.skipped_steps() == 1, before[5] == after[5]);
        before == after
    }
    assert!(skips::<f32>(Adam::new(0.1), 1e20) && !skips::<f32>(Adam::new(0.1), 1e19));
    assert!(skips::<bf16>(AdamW::new(0.1), -1e20) && !skips::<f16>(Adam::new(0.1), 65504.0));
    assert!(skips::<f64>(Adam::new(0.1), 1e155) && !skips::<f64>(Adam::new(0.1), 1e153));
    assert!(skips::<f32>(Sgd::new(10.0), 1e38) && !skips::<f32>(Sgd::new(0.1), 1e38));
    assert!(skips::<f16>(Sgd::new(2.0), 40000.0) && !skips::<f16>(Sgd::new(1.0), 40000.0));
    assert!(skips::<f32>(Sgd::new(0.1).momentum(0.9), 1e38));
    assert!(skips::<f16>(Sgd::new(1.0).nesterov_momentum(0.9), 40000.0));
}

#[test]
fn an_infinite_parameter_in_half_precision_stays_as_it_is() {
    axes! { Class = 2 }
    let mut logits =
        tensor!([Class] = [{ f32::NEG_INFINITY }, 1.0]).cast::<bf16>().to(&device()).requires_grad();
    let mut optimizer = Sgd::new(0.25);
    for _ in 0..2 {
        let gradients = logits.select(Class, 1).backward();
        optimizer.step(&mut logits, &gradients);
    }
    assert_eq!(logits.cast::<f32>().to_vec(), [f32::NEG_INFINITY, 0.5]);
}

#[test]
fn adam_with_no_eps_leaves_a_parameter_with_no_slope_alone() {
    assert_eq!(Pair::<f32>::new(device()).train(&mut Adam::new(0.1).eps(0.0), &[0.0])[5], 0.5);
    assert_eq!(Pair::<f16>::new(device()).train(&mut Adam::new(0.1), &[0.0])[5], 0.5);
}

#[test]
fn an_optimizer_can_be_made_to_panic() {
    let (mut pair, mut optimizer) = (Pair::<f32>::new(device()), AdamW::new(0.1).panic_on_non_finite());
    let before = pair.train(&mut optimizer, &[1.0]);
    let words = ["`step`: the gradient of `second` [F=3] holds a NaN"];
    assert_panics(&words, || pair.train(&mut optimizer, &[f64::NAN]));
    assert_eq!(pair.values(), before);
}

#[test]
fn a_checkpoint_keeps_both_counts() {
    let (mut pair, mut optimizer, mut rng) = (Pair::<f32>::new(device()), Adam::new(0.1), seeded(0));
    pair.train(&mut optimizer, &[1.0, f64::NAN, 2.0]);
    optim::checkpoint(&pair, [&optimizer], &rng).unwrap().save(scratch("skipped")).unwrap();
    let file = Archive::open(scratch("skipped")).unwrap();
    assert_eq!(file.get::<(), i64>("optimizer.0.first.step").unwrap().item(), 2);

    let (mut resumed, mut again) = (Pair::<f32>::new(Device::cpu()), Adam::new(0.1));
    optim::resume(&file, &mut resumed, [&mut again], &mut rng).unwrap();
    assert_eq!((again.steps(), again.skipped_steps()), (3, 1));
    assert_near(&resumed.train(&mut again, &[3.0]), &pair.train(&mut optimizer, &[3.0]));
}

#[test]
fn a_clipped_norm_that_is_not_finite_moves_nothing() {
    let (mut pair, mut optimizer) = (Pair::<f32>::new(device()), AdamW::new(0.1));
    let before = pair.train(&mut optimizer, &[1.0]);
    assert_panics(&["the gradients' norm is"], || {
        let mut grads = pair.gradients(f64::INFINITY);
        let _ = grads.clip_norm_on_device(1.0);
        optimizer.step(&mut pair, &grads);
        pair.values()
    });
    assert_eq!(pair.values(), before);
}

#[test]
fn the_norm_of_huge_and_tiny_gradients_is_right() {
    fn check<E: Float>(size: f64) {
        let w = device().ones(F).cast::<E>().requires_grad();
        let slopes = tensor!([F; f64] = [3.0 * size, 0.0, 4.0 * size]).cast::<E>().to(&device());
        let norm = (&w * &slopes).sum(F).backward().norm();
        assert!((norm - 5.0 * size).abs() <= 1e-6 * size, "{norm} for {size}");
    }
    [0.0, 1e-30, 1e30].into_iter().for_each(check::<f32>);
    [0.0, 1e-300, 1e-150, 1e300].into_iter().for_each(check::<f64>);
}

#[test]
fn replayed_steps_are_skipped_too() {
    let (mut w, mut optimizer) = (device().ones(F).requires_grad(), Adam::new(0.125));
    for slope in [1.0, 1.0, 1.0, 1.0, f32::NAN, 1.0, f32::INFINITY, 1.0] {
        device().replay(|| {
            let grads = (&w * slope).sum(F).backward();
            optimizer.step(&mut w, &grads);
        });
    }
    assert_close!(w, device().full(F, 0.25));
    assert_eq!(optimizer.skipped_steps(), 2);
}

/// What `run` writes to standard error, in a process of its own. In that process the result is `None`.
fn warnings_of(run: impl FnOnce()) -> Option<Vec<String>> {
    const FLAG: &str = "SHAPEWISE_TEST_ALONE";
    if env::var_os(FLAG).is_some() {
        run();
        return None;
    }
    let name = thread::current().name().unwrap().to_owned();
    let run = Command::new(env::current_exe().unwrap())
        .args(["--nocapture", "--exact", &name])
        .env(FLAG, "1")
        .output()
        .unwrap();
    assert!(run.status.success(), "{run:?}");
    Some(
        String::from_utf8_lossy(&run.stderr)
            .split("shapewise: warning: ")
            .skip(1)
            .map(String::from)
            .collect(),
    )
}

#[test]
fn warnings_name_the_parameter_and_the_line_and_grow_rarer() {
    let mut slopes = [f64::NAN; 21];
    slopes[0] = 1.0;
    if let Some(warnings) =
        warnings_of(|| drop(Pair::<f32>::new(device()).train(&mut Sgd::new(0.1), &slopes)))
    {
        assert_eq!(warnings.len(), 5, "{warnings:?}");
        assert_says(&warnings[0], &["step 2 at", file!(), "was skipped", "`second` [F=3]", "NaN"]);
        assert_says(&warnings[4], &["step 17 at", "16 times", "at 32"]);
    }
}

#[test]
fn clipping_by_value_warns_of_an_infinity_and_keeps_a_nan() {
    let warnings = warnings_of(|| {
        let (mut pair, mut optimizer) = (Pair::<f32>::new(device()), Sgd::new(0.25));
        for slope in [7.0, f64::INFINITY, f64::NAN] {
            let mut grads = pair.gradients(slope);
            grads.clip_value(1.0);
            optimizer.step(&mut pair, &grads);
        }
        assert_eq!((pair.values()[5], optimizer.skipped_steps()), (0.0, 1));
    });
    if let Some(warnings) = warnings {
        let starts: Vec<_> = warnings.iter().map(|warning| warning.split(" at ").next().unwrap()).collect();
        assert_eq!(starts, ["`clip_value`", "`clip_value`", "step 3"]);
    }
}

#[test]
#[ignore = "needs the emulator's log"]
fn waits_are_none_and_launches_few_in_a_step() {
    let log = || fs::read_to_string(env::var("EMULATOR_LOG").unwrap()).unwrap();
    let mut model: Vec<_> = (0..100).map(|_| device().ones(F).requires_grad()).collect();
    let mut optimizer = AdamW::new(0.1);
    for (step, slope) in [1.0, f32::NAN, 1.0].into_iter().enumerate() {
        let grads = model.iter().fold(device().zeros(()), |loss, w| loss + (w * slope).sum(F)).backward();
        let start = log().len();
        optimizer.step(&mut model, &grads);
        let events = log().split_off(start);
        assert!(!events.lines().any(|event| event.starts_with("wait")), "{events}");
        // Three for each parameter; one to prepare the verdict, two to find it, one for the count, two for its factors.
        assert!(step == 0 || events.matches("launch of").count() == 306, "{events}");
    }
}
