//! `autocast` and the loss scaler, against plain loops on rounded numbers.

use super::device;
use crate::support::assert_panics;
use shapewise::DType;
use shapewise::prelude::*;

axes! { G = 2, M = 3, K = 5, N = 4 }

fn round(precision: DType, x: f32) -> f32 {
    if precision == DType::BF16 { bf16::from_f32(x).into() } else { f16::from_f32(x).into() }
}

/// The product of row-major matrices, whose elements are rounded first.
fn product(precision: DType, a: &[f32], b: &[f32], k: usize) -> Vec<f32> {
    let (m, n) = (a.len() / k, b.len() / k);
    let term =
        |at: usize, p: usize| round(precision, a[at / n * k + p]) * round(precision, b[p * n + at % n]);
    (0..m * n).map(|at| (0..k).map(|p| f64::from(term(at, p))).sum::<f64>() as f32).collect()
}

/// Far closer than half precision could be.
#[track_caller]
fn assert_near(found: &[f32], expected: &[f32]) {
    let near = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 2e-6 * (1.0 + b.abs()));
    assert!(near && found.len() == expected.len(), "{found:?}\nexpected: {expected:?}");
}

fn operands() -> (Tensor![M, K], Tensor![K, N], Tensor![M, N]) {
    let (device, rng) = (device(), &mut seeded(0));
    (
        device.randn((M, K), rng).requires_grad(),
        device.randn((K, N), rng).requires_grad(),
        device.randn((M, N), rng),
    )
}

#[test]
fn a_product_rounds_its_operands_and_its_gradient_but_no_sum() {
    for precision in [DType::BF16, DType::F16] {
        let (x, w, weights) = operands();
        let y = autocast(precision, || tensor!(x.dot(w, K)));
        assert_near(&y.to_vec(), &product(precision, &x.to_vec(), &w.to_vec(), 5));
        let grads = tensor!((y * weights).sum_all()).backward();
        let (by_x, by_w) = (w.reorder((N, K)).to_vec(), x.reorder((K, M)).to_vec());
        assert_near(&grads.of(&x).to_vec(), &product(precision, &weights.to_vec(), &by_x, 4));
        assert_near(&grads.of(&w).to_vec(), &product(precision, &by_w, &weights.to_vec(), 3));
    }
}

#[test]
fn every_layout_and_spelling_is_rounded() {
    let (x, w, _) = operands();
    let expected = product(DType::BF16, &x.to_vec(), &w.to_vec(), 5);
    let layer = nn::Linear::from_weights(&w.detach().reorder((N, K)), None);
    let stepped = x.expand(G).reorder((K, M, G)).contiguous().select(G, 1);
    autocast(DType::BF16, || {
        assert_near(&layer.forward(&x).to_vec(), &expected);
        let outside: Tensor![M, N] = stepped.dot(&w, K);
        assert_near(&outside.to_vec(), &expected);
        let repeated: Tensor![G, M, N] = tensor!(x.expand(G).dot(w.expand(G), K));
        assert_near(&repeated.to_vec(), &expected.repeat(2));
        assert_near(&tensor!(x.select(M, 0).dot(w, K)).to_vec(), &expected[..4]);
    });
}

#[test]
fn convolutions_and_attention_are_those_of_the_half_type() {
    axes! { T, Tap = 2 }
    let (device, rng) = (device(), &mut seeded(0));
    let x = device.randn((K, T::of(6)), rng).requires_grad();
    let (w, bias) = (device.randn((N, K, Tap), rng), device.randn(M, rng).cast::<bf16>().cast::<f32>());
    let keys = device.randn((M, T::of(6)), rng);
    macro_rules! check {
        (|$x:ident $(, $other:ident)*| $call:expr) => {{
            let found = autocast(DType::BF16, || tensor!($call));
            let expected = {
                let ($x, $($other),*) = ($x.cast::<bf16>(), $($other.cast::<bf16>()),*);
                tensor!($call).cast::<f32>()
            };
            assert_eq!(found.to_vec(), expected.to_vec());
            let [found, expected] = [found, expected].map(|y| y.square().sum_all().backward().of(&$x).to_vec());
            assert_eq!(found, expected);
        }};
    }
    check!(|x, w| x.conv(w, [K, T], Conv::new()));
    check!(|x, w| x.conv_transpose(w.reorder([K, N, Tap]), [K, T], Conv::new()));
    check!(|x, keys, bias| x.attention_with(keys, keys, T, K, M, shapewise::Attend::new().bias(&bias)));
}

#[test]
fn the_bias_of_attention_is_not_rounded() {
    axes! { T, S, Dh = 8 }
    let (device, rng) = (device(), &mut seeded(0));
    for (precision, queries) in [(DType::BF16, 1), (DType::BF16, 70), (DType::F16, 70)] {
        let (t, s) = (T::of(queries), S::of(70));
        let (q, k) = (device.randn((t, Dh), rng).requires_grad(), device.randn((s, Dh), rng));
        // Only differences matter, and half precision would keep none of them at this size.
        let slope = (device.randn(s, rng) + 50_000.0).requires_grad();
        let table = (device.randn((t, s), rng) + 50_000.0).requires_grad();
        macro_rules! check {
            ($bias:ident) => {{
                let [found, expected] = [precision, DType::F32].map(|precision| {
                    let y = autocast(precision, || {
                        q.attention_with(&k, &k, Dh, T, S, Attend::new().bias(&$bias))
                    });
                    let grads = y.square().sum_all().backward();
                    [y.to_vec(), grads.of(&q).to_vec(), grads.of(&$bias).to_vec()]
                });
                for (found, expected) in found.iter().zip(&expected) {
                    let most = expected.iter().fold(0.0, |most: f32, x| most.max(x.abs()));
                    assert!(
                        found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.04 * most),
                        "{precision}"
                    );
                }
            }};
        }
        check!(slope);
        check!(table);
    }
}

#[test]
fn other_operations_types_and_threads_are_left_alone() {
    let (x, w, _) = operands();
    let exact = || tensor!(x.dot(w, K)).to_vec();
    let others =
        || (tensor!(x.cast::<f64>().dot(w.cast::<f64>(), K)).to_vec(), tensor!((x * x).softmax(K)).to_vec());
    let before = (exact(), others());
    autocast(DType::BF16, || {
        assert_eq!((autocast(DType::F32, exact), others()), before);
        assert_eq!(std::thread::scope(|scope| scope.spawn(exact).join().unwrap()), before.0);
        assert_ne!(exact(), before.0);
    });
    assert_panics(&["stop"], || autocast(DType::F16, || panic!("stop")));
    assert_eq!(exact(), before.0);
    assert_panics(&["autocast", "`bf16`, `f16` or `f32`", "`i64`"], || autocast(DType::I64, || ()));
}

#[test]
fn a_backward_pass_rounds_only_where_its_forward_pass_did() {
    let (x, w, _) = operands();
    let loss = |x: &Tensor![M, K], w: &Tensor![K, N]| tensor!(x.dot(w, K).sin().sum_all());
    let of_w = |grads: Gradients| grads.of(&w).to_vec();
    let exact = loss(&x, &w);
    assert_eq!(of_w(autocast(DType::BF16, || exact.backward())), of_w(loss(&x, &w).backward()));

    let rounded = of_w(autocast(DType::BF16, || loss(&x, &w).backward()));
    let recomputed = autocast(DType::BF16, || recompute((&x, &w), move |(x, w)| loss(x, w)));
    assert_eq!(of_w(recomputed.backward()), rounded);
}

#[test]
fn a_parameter_that_changes_is_rounded_again() {
    let (x, mut w, _) = operands();
    autocast(DType::BF16, || {
        for precision in [DType::BF16, DType::BF16, DType::F16, DType::BF16] {
            let y = autocast(precision, || tensor!(x.dot(w, K)));
            assert_near(&y.to_vec(), &product(precision, &x.to_vec(), &w.to_vec(), 5));
            optim::Sgd::new(0.1).step(&mut w, &y.sum_all().backward());
        }
    });
}

/// Whole numbers that are slightly off round to whole numbers, on which `f16` is exact.
#[test]
fn higher_and_forward_derivatives_are_those_of_the_rounded_operands() {
    let derivatives = |off: f32| {
        let (x, w, _) = operands();
        let (x, w) = ((x.detach().round() * off).requires_grad(), (w.detach().round() * off).requires_grad());
        let slope = tensor!(x.dot(w, K).square().sum_all()).grad(&x);
        let curvature = slope.sum_all().backward().of(&w);
        let (_, tangent) = jvp(|x: &Tensor![M, K]| tensor!(x.dot(w, K)), &x, &x.flip(K));
        (curvature.to_vec(), tangent.to_vec())
    };
    assert_eq!(autocast(DType::F16, || derivatives(1.0001)), derivatives(1.0));
}

#[test]
fn a_nan_that_the_loss_leaves_out_reaches_no_gradient() {
    let (x, w, _) = operands();
    let mut padded = x.detach();
    padded.view_mut().select(M, 2).fill(f32::NAN);
    let loss = autocast(DType::BF16, || tensor!(padded.dot(w, K).select(M, 0).sum(N)));
    let expected = product(DType::BF16, &x.select(M, 0).to_vec(), &[1.0; 4], 1);
    assert_near(&loss.backward().of(&w).to_vec(), &expected);
}

#[test]
fn a_scaled_loss_keeps_gradients_that_f16_would_lose() {
    let (x, w, _) = operands();
    let tiny = 2f32.powi(-30);
    let loss = || autocast(DType::F16, || tensor!(x.dot(w, K).sum_all() * tiny));
    assert_eq!(loss().backward().of(&w).to_vec(), [0.0; 20]);
    let found = optim::LossScaler::new().backward(&loss()).unwrap().of(&w) / tiny;
    assert_near(&found.to_vec(), &product(DType::F16, &x.reorder((K, M)).to_vec(), &[1.0; 12], 3));

    let half = w.detach().cast::<f16>().requires_grad();
    let grads = optim::LossScaler::new().backward(&tensor!(half.cast::<f32>().sum_all() * tiny));
    assert_near(&[grads.unwrap().norm() as f32 / tiny], &[20f32.sqrt()]);
}

/// A gradient of 65,536 overflows `f16`. The scales are those that PyTorch's `GradScaler` gives after the same overflows.
#[test]
fn the_scale_halves_on_overflow_and_doubles_after_a_streak() {
    let (x, w, _) = operands();
    let mut scaler = optim::LossScaler::new().initial_scale(131_072.0).growth_interval(2);
    let mut seen = Vec::new();
    for _ in 0..7 {
        scaler = optim::LossScaler::new().growth_interval(2).with_state(scaler.state());
        let passed = scaler.backward(&autocast(DType::F16, || tensor!(x.dot(w, K).sum_all()))).is_some();
        seen.push((passed, scaler.scale() / 32768.0));
    }
    let expected =
        [(false, 2.0), (false, 1.0), (true, 1.0), (true, 2.0), (false, 1.0), (true, 1.0), (true, 2.0)];
    assert_eq!(seen, expected);
}

#[test]
fn bad_scales_and_hopeless_gradients_are_refused() {
    for scale in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert_panics(&["scale lies between"], || optim::LossScaler::new().initial_scale(scale));
    }
    assert_panics(&["`growth_interval`"], || optim::LossScaler::new().growth_interval(0));
    let w = device().zeros(K).requires_grad();
    let mut scaler = optim::LossScaler::new().initial_scale(2.0 * optim::LossScaler::SCALES.start());
    assert!(scaler.backward(&w.sqrt().sum(K)).is_none());
    assert_panics(&["not finite at any scale"], || scaler.backward(&w.sqrt().sum(K)));
}

#[test]
fn training_through_a_cast_layer_names_the_cast() {
    let mut layer = nn::Linear::new(K, N, &mut seeded(0));
    let grads = layer.cast::<bf16>().forward(&ones(K).cast::<bf16>()).sum(N).backward();
    assert_panics(&["`cast` has parameters of its own", "autocast"], || grads.of(&layer.weight()));
    assert_panics(&["`weight`", "`cast` has parameters of its own", "autocast"], || {
        optim::Sgd::new(0.1).step(&mut layer, &grads);
    });
}
