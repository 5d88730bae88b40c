//! What the fixtures of the losses' settings cannot reach: many logits, padding that holds NaN, and refusals.

use crate::{DEVICE, assert_panics};
use shapewise::prelude::*;
use shapewise::{BinaryCrossEntropy, CrossEntropy};

axes! { B, Class }

const IGNORED: i64 = -100;

fn waves(count: usize, pace: f64) -> Vec<f64> {
    (0..count).map(|at| ((at as f64 * pace).sin() * 48.0).round() / 16.0).collect()
}

fn on_device<E: Float, S: Shape>(x: Tensor<S, f64>) -> Tensor<S, E> {
    x.cast::<E>().to(&*DEVICE).requires_grad()
}

#[track_caller]
fn assert_near<S: Shape, E: Float>(found: &Tensor<S, E>, expected: &[f64], tolerance: f64) {
    let (found, size) =
        (found.cast::<f64>().to_vec(), expected.iter().fold(0.0, |size, x| x.abs().max(size)));
    assert_eq!(found.len(), expected.len());
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance * size, "element {at} is {found:e}, not {expected:e}");
    }
}

/// Compares the mean and its gradients with plain loops. Each third label is ignored, and its logits hold `padding`.
fn check<E: Float>(rows: usize, classes: usize, smoothing: f64, padding: Option<f64>, tolerance: f64) {
    let labels =
        Vec::from_iter((0..rows).map(|row| if row % 3 == 1 { IGNORED } else { (row * 17 % classes) as i64 }));
    let weights = Vec::from_iter(waves(classes, 0.3).iter().map(|x| x.abs() + 0.25));
    let mut logits = waves(rows * classes, 0.7);
    // Without padding, the targets are these probabilities.
    let soft = Vec::from_iter(waves(rows * classes, 1.1).iter().map(|x| x.max(0.0) / 64.0));
    let counts = |row: usize| match (padding, labels[row]) {
        (None, _) => 1.0,
        (_, IGNORED) => 0.0,
        (_, label) => weights[label as usize],
    };
    let count: f64 = (0..rows).map(counts).sum();
    let (mut loss, mut by_logit, mut by_target) = (0.0, vec![0.0; logits.len()], vec![0.0; logits.len()]);
    let mut by_weight = vec![0.0; classes];
    for (row, x) in logits.chunks_mut(classes).enumerate() {
        if counts(row) == 0.0 {
            x.fill(padding.unwrap());
            continue;
        }
        let total: f64 = x.iter().map(|x| x.exp()).sum();
        let target = |at: usize| {
            let given = if padding.is_some() {
                f64::from(at as i64 == labels[row])
            } else {
                soft[row * classes + at]
            };
            given * (1.0 - smoothing) + smoothing / classes as f64
        };
        let mass: f64 = (0..classes).map(|at| target(at) * weights[at]).sum();
        for at in 0..classes {
            let surprise = (total.ln() - x[at]) / count;
            loss += target(at) * weights[at] * surprise;
            by_logit[row * classes + at] = (mass * x[at].exp() / total - target(at) * weights[at]) / count;
            by_target[row * classes + at] = (1.0 - smoothing) * weights[at] * surprise;
            by_weight[at] += target(at) * surprise;
        }
    }

    let shape = (B::of(rows), Class::of(classes));
    let [x, soft] = [logits, soft].map(|values| on_device::<E, _>(Tensor::from_vec(shape, values).unwrap()));
    let w = on_device::<E, _>(Tensor::from_vec(shape.1, weights).unwrap());
    let settings = CrossEntropy::new().smoothing(smoothing).weights(&w);
    let found = if padding.is_some() {
        labels
            .iter()
            .filter(|&&label| label != IGNORED)
            .for_each(|&label| by_weight[label as usize] -= loss / count);
        let labels = Tensor::from_vec(shape.0, labels).unwrap().to(&*DEVICE);
        x.cross_entropy_with(&labels, Class, settings.ignore(IGNORED))
    } else {
        x.cross_entropy_with(&soft.reorder((Class, B)), Class, settings)
    };
    assert_near(&found, &[loss], tolerance);
    assert_near(&found.grad(&x), &by_logit, tolerance);
    let gradients = found.backward();
    assert_near(&gradients.of(&x), &by_logit, tolerance);
    assert_near(&gradients.of(&w), &by_weight, 4.0 * tolerance);
    if padding.is_none() {
        assert_near(&gradients.of(&soft), &by_target, tolerance);
    }
}

#[test]
fn every_setting_at_once_on_few_logits_and_on_many() {
    for (rows, classes) in [(5, 5), (33, 130)] {
        for (smoothing, padding) in
            [0.0, 0.25].into_iter().flat_map(|by| [None, Some(9.0), Some(f64::NAN)].map(|it| (by, it)))
        {
            check::<f64>(rows, classes, smoothing, padding, 1e-12);
            check::<f32>(rows, classes, smoothing, padding, 1e-5);
            check::<bf16>(rows, classes, smoothing, padding, 8e-3);
        }
    }
}

#[test]
fn many_smoothed_logits_have_the_curvature_of_the_formula() {
    let (rows, classes) = (B::of(32), Class::of(128));
    let x = on_device::<f64, _>(Tensor::from_vec((rows, classes), waves(4096, 0.7)).unwrap());
    let labels = tensor!(x.index(B) * 3);
    let shares = tensor!(labels.one_hot(classes).cast::<f64>() * 0.75 + 0.25 / 128.0);
    let own = x.cross_entropy_with(&labels, Class, CrossEntropy::new().smoothing(0.25));
    let [own, plain] = [own, tensor!(-(shares * x.log_softmax(Class)).sum(Class).mean(B))]
        .map(|loss| loss.grad(&x).square().sum_all().backward().of(&x));
    assert_near(&own, &plain.to_vec(), 1e-12);
}

#[test]
fn with_every_label_ignored_the_mean_is_nan_and_trains_nothing() {
    let x = DEVICE.ones((B::of(2), Class::of(3))).requires_grad();
    let labels = tensor!([B; i32] = [-100, -100]).to(&*DEVICE);
    for smoothing in [0.0, 0.5] {
        let loss =
            x.cross_entropy_with(&labels, Class, CrossEntropy::new().ignore(IGNORED).smoothing(smoothing));
        assert!(loss.item().is_nan());
        assert_eq!(loss.backward().of(&x).to_vec(), [0.0; 6]);
    }
}

#[test]
fn a_class_of_probability_zero_may_be_masked() {
    let x = tensor!([Class] = [0.0, 0.0, f32::NEG_INFINITY]).to(&*DEVICE).requires_grad();
    let p = tensor!([Class] = [1.0, 0.0, 0.0]).to(&*DEVICE);
    let soft = x.cross_entropy_with(&p, Class, CrossEntropy::new());
    let p = p.requires_grad();
    let divergence = x.log_softmax(Class).kl_div(&p, Class);
    assert_near(&divergence.grad(&p), &[1.0 + 2f64.ln(), 0.0, 0.0], 1e-6);
    for loss in [soft, divergence] {
        assert_near(&loss, &[2f64.ln()], 1e-6);
        assert_near(&loss.backward().of(&x), &[-0.5, 0.5, 0.0], 1e-6);
    }
}

#[test]
fn generic_code_needs_no_bounds() {
    fn all<N: Axis, C: Axis, E: Float, I: Integer, D: Placement>(
        x: &Tensor<(N, C), E, D>,
        labels: &Tensor<(N,), I, D>,
        w: &Tensor<(C,), E, D>,
    ) -> Tensor<(), E, D> {
        let (settings, binary) = (CrossEntropy::new().weights(w), BinaryCrossEntropy::new().pos_weight(w));
        tensor! {
            let p = x.softmax(C);
            x.cross_entropy_with(labels, C, settings) + x.cross_entropy_with(p, C, settings)
                + x.bce_with_logits_with(p, binary) + p.ln().kl_div(p, C)
        }
    }
    let x = DEVICE.zeros((B::of(2), Class::of(2)));
    assert_near(&all(&x, &x.index(B), &x.sum(B).ones_like()), &[3.0 * 2f64.ln()], 1e-6);
}

#[test]
fn bad_settings_and_labels_are_refused() {
    let (x, plain) = (DEVICE.ones((B::of(2), Class::of(3))), CrossEntropy::new());
    let labels = tensor!([B; i64] = [1, -100]).to(&*DEVICE);
    for share in [-0.1, 1.5, f64::NAN] {
        assert_panics(&format!("`cross_entropy_with`: `smoothing` must be from 0 to 1, not {share}"), || {
            x.cross_entropy_with(&labels, Class, plain.smoothing(share))
        });
    }
    for settings in [plain, plain.ignore(-1), plain.ignore(-1).smoothing(0.1)] {
        assert_panics("index -100 does not lie on axis `Class` in [B=2, Class=3]", || {
            x.cross_entropy_with(&labels, Class, settings).item()
        });
    }
    assert_panics("`ignore(0)` needs labels, but the target [B=2, Class=3] holds probabilities", || {
        x.cross_entropy_with(&x, Class, plain.ignore(0))
    });
    let (short, row) = (DEVICE.ones(Class::of(2)), x.slice(B, 1..));
    let clash = "axis `Class` has size 3 in [B=2, Class=3], but 2 in [Class=2]";
    assert_panics(clash, || x.cross_entropy_each_with(&x, Class, plain.weights(&short)));
    assert_panics(clash, || x.bce_with_logits_with(&x, BinaryCrossEntropy::new().pos_weight(&short)));
    assert_panics("axis `B` has size 1", || row.cross_entropy_with(&labels, Class, plain.ignore(IGNORED)));
    assert_panics("axis `B` has size 1", || row.kl_div(&x, Class));
}
