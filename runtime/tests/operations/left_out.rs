//! What a mask or a choice leaves out reaches no gradient, and infinite inputs with a finite answer get it.

use crate::DEVICE;
use shapewise::prelude::*;

axes! { B, N, In = 2, Out = 3 }

const INF: f32 = f32::INFINITY;

fn vector(elements: &[f32]) -> Tensor![N] {
    Tensor::from_slice(N::of(elements.len()), elements).unwrap().to(&*DEVICE).requires_grad()
}

#[test]
fn the_branch_that_is_not_chosen_has_no_slope() {
    let x = vector(&[-9.0, 0.0, 4.0, 16.0]);
    let positive = tensor!(x > 0.0);
    // In one fused chain, and step by step.
    for y in [tensor!(positive.if_else(x.sqrt(), x * 3.0)), positive.if_else(&x.sqrt(), &(&x * 3.0))] {
        assert_eq!(y.sum(N).backward().of(&x).to_vec(), [3.0, 3.0, 0.25, 0.125]);
    }
    let p = vector(&[0.0, -0.5, 1.0]);
    assert_eq!(
        tensor!((p > 0.0).if_else(p * p.ln(), 0.0).sum(N)).backward().of(&p).to_vec(),
        [0.0, 0.0, 1.0]
    );
    assert_eq!(p.ln().select(N, 2).backward().of(&p).to_vec(), [0.0, 0.0, 1.0]);
}

#[test]
fn a_nan_that_the_loss_keeps_still_reaches_the_gradient() {
    let x = vector(&[-9.0, 4.0]);
    let slopes = x.sqrt().sum(N).backward().of(&x).to_vec();
    assert!(slopes[0].is_nan() && slopes[1] == 0.25, "{slopes:?}");

    let (w, spoilt) = (vector(&[1.0, 1.0]), vector(&[f32::NAN, 1.0]));
    let (y, zeros) = (|| &w * &spoilt, w.zeros_like());
    let others = [y().abs(), y().relu(), y().atan2(&zeros), y().clamp(0.0, 2.0), y().maximum(&zeros)];
    for loss in
        [y().l1(&zeros), y().huber(&zeros, 1.0), y().max(N)].into_iter().chain(others.map(|y| y.sum(N)))
    {
        assert!(loss.backward().of(&w).select(N, 0).item().is_nan());
    }
}

#[test]
fn the_slope_of_a_quotient_does_not_overflow_on_the_way() {
    let b = vector(&[2f32.powi(-70), 2f32.powi(80)]);
    let slopes = tensor!((1.0 / b).ln().sum(N)).backward().of(&b).to_vec();
    assert_eq!(slopes, [-2f32.powi(70), -2f32.powi(-80)]);
}

#[test]
fn padded_rows_of_nan_train_nothing() {
    // Enough rows for the weight's gradient to be the smaller, and few enough for it to be the larger.
    for rows in [2, 40] {
        let real = tensor!([In] = [0.5, -2.0]).to(&*DEVICE);
        let is_real = tensor!(real.expand(B::of(rows)).index(B) == 0);
        let weight = tensor!([In, Out] = [[1.0, 2.0, -1.0], [0.5, 0.0, 3.0]]).to(&*DEVICE).requires_grad();
        let gain = tensor!([Out] = [1.0, 2.0, 3.0]).to(&*DEVICE).requires_grad();
        let gradients = |padding: f32| {
            let x = tensor!(is_real.if_else(real.expand(B::of(rows)), padding));
            let y = tensor!(
                x.dot(weight, In).gelu().layer_norm(Out, gain, gain, 1e-5).softmax(Out).logsumexp(Out)
            );
            let gradients = tensor!(is_real.if_else(y, 0.0).sum(B)).backward();
            (gradients.of(&weight), gradients.of(&gain))
        };
        let clean = gradients(1.0);
        assert!(clean.0.iter().any(|slope| slope.abs() > 1e-4));
        for spoilt in [f32::NAN, INF].map(gradients) {
            assert_close!(spoilt.0, clean.0);
            assert_close!(spoilt.1, clean.1);
        }
    }
}

#[test]
fn a_certain_and_right_answer_has_no_loss() {
    let logits = vector(&[INF, -INF]);
    let loss = logits.bce_with_logits(&vector(&[1.0, 0.0]));
    assert_eq!((loss.item(), loss.backward().of(&logits).to_vec()), (0.0, vec![0.0; 2]));
    let loss = logits.cross_entropy(&tensor!([; i64] = 0).to(&*DEVICE), N);
    assert_eq!((loss.item(), loss.backward().of(&logits).to_vec()), (0.0, vec![0.0; 2]));
}

#[test]
fn infinite_logits_share_all_the_weight() {
    for len in [4, 100, 20_001] {
        let (mut logits, mut weights) = (vec![1.0; len], vec![0.0; len]);
        for at in [1, len - 1] {
            (logits[at], weights[at]) = (INF, 0.5);
        }
        let x = vector(&logits);
        assert_eq!(x.softmax(N).to_vec(), weights);
        assert_eq!(x.logsumexp(N).backward().of(&x).to_vec(), weights);
        let columns = x.expand(B::of(17)).reorder((N, B)).contiguous();
        assert_eq!(columns.softmax(N).select(B, 16).to_vec(), weights);
    }
    let none = vector(&[-INF, -INF]);
    assert_eq!(none.logsumexp(N).backward().of(&none).to_vec(), [0.0; 2]);
}

#[test]
fn padding_takes_no_gradient_from_a_pool() {
    let x = vector(&[-INF, -INF, 1.0, 2.0]);
    let y = x.max_pool(N, Pool::size::<3>().stride::<1>().padding::<1>());
    assert_eq!(y.sum(N).backward().of(&x).to_vec(), [1.0, 0.0, 1.0, 2.0]);

    // The four windows start at the four corners of the first 2 by 2 elements.
    let image = DEVICE.full((B::of(4), N::of(4)), -INF).requires_grad();
    let y = image.max_pool((B, N), Pool::size::<3>().stride::<2>().padding::<1>());
    let slopes = y.sum_all().backward().of(&image).to_vec();
    assert_eq!(slopes, [[1.0, 1.0, 0.0, 0.0], [1.0, 1.0, 0.0, 0.0], [0.0; 4], [0.0; 4]].concat());
}

#[test]
fn the_slope_of_a_long_half_precision_mean_is_rounded_once() {
    let x = DEVICE.ones(N::of(100_000)).cast::<f16>().requires_grad();
    let slope = tensor!((x * 1000.0).mean(N)).backward().of(&x).select(N, 0).item();
    assert_eq!(slope, f16::from_f32(0.01));
}
