//! `recompute` and `nn::Recomputed`. What they save is in `memory.rs`.

use crate::support::*;
use shapewise::prelude::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

axes! { B, D = 3, Ff = 5 }

type Batch = Tensor![B, D];

fn arguments_and_captures<E: Float>(at: &[f64], tolerance: f64) {
    let (x, w) = (vector(at).cast::<E>().requires_grad(), scalar(0.5).cast::<E>().requires_grad());
    let (constant, unused) = (x.full_like(2.0), x.detach().requires_grad());
    let (same, derived) = (x.clone(), w.square());
    let (product, total, fixed) = recompute((&x, &constant, &unused), move |(x, constant, _)| {
        (x * &same * &derived, (x * constant).sum(N), constant.square())
    });
    assert!(!fixed.is_tracked());
    let gradients = (product.sum(N) + total).backward();
    assert_near(&gradients.of(&x), at.iter().map(|x| 0.5 * x + 2.0), tolerance);
    assert_near(&gradients.of(&w), [at.iter().map(|x| x * x).sum()], tolerance);
    assert!(gradients.try_of(&unused).is_err());
}

#[test]
fn arguments_and_captures_get_their_gradients() {
    for at in [&[1.0, -0.5, 2.0][..], &[]] {
        arguments_and_captures::<f64>(at, EXACT);
        arguments_and_captures::<f32>(at, 1e-6);
        arguments_and_captures::<f16>(at, 1e-3);
        arguments_and_captures::<bf16>(at, 1e-2);
    }
}

#[test]
fn the_function_runs_again_only_for_a_pass() {
    let (calls, x) = (Arc::new(AtomicUsize::new(0)), scalar(3.0).requires_grad());
    let run = |x: &Scalar| {
        let calls = calls.clone();
        recompute(x, move |x| {
            calls.fetch_add(1, Relaxed);
            x.square()
        })
    };
    for y in [no_grad(|| run(&x)), run(&x.detach())] {
        assert_eq!((y.item(), y.is_tracked()), (9.0, false));
    }
    let y = run(&x);
    assert_eq!(calls.load(Relaxed), 3);
    assert_eq!((y.grad(&x).item(), calls.load(Relaxed)), (6.0, 4));
    assert_eq!((y.backward().of(&x).item(), calls.load(Relaxed)), (6.0, 5));
    assert_eq!(Arc::strong_count(&calls), 1, "`backward` drops the function");
}

#[test]
fn a_later_write_to_the_input_does_not_reach_the_second_call() {
    let x = vector(&[1.0, 2.0]).requires_grad();
    let mut h = &x * 1.0;
    let y = recompute(&h, |h| h.square().sum(N));
    h.fill(100.0);
    assert_eq!(y.backward().of(&x).to_vec(), [2.0, 4.0]);
}

/// Multiplies by random factors of every kind, before, inside and after `depth` more calls.
fn scaled(x: &Vector, rng: &mut Rng, depth: usize, recomputes: bool) -> Vector {
    let mut rng = rng.fork();
    let mut f = move |x: &Vector| {
        let y = nn::Dropout::new(0.2).forward(x, Mode::train(&mut rng)) * x.randn_like(&mut rng);
        let y = if depth > 0 { scaled(&y, &mut rng, depth - 1, recomputes) } else { y };
        let whole = randint(x.axis(N), 1..9, &mut rng) + randperm(x.axis(N), &mut rng);
        y * whole.cast::<f64>() * (1 + rng.next_u64() % 5) as f64
    };
    if recomputes { recompute(x, f) } else { f(x) }
}

#[test]
fn every_call_draws_the_numbers_of_the_first() {
    let x = vector(&[1.0; 24]).requires_grad();
    for depth in 0..3 {
        // At 1, the result is its own slope.
        let factors = scaled(&x, &mut seeded(0), depth, false).to_vec();
        assert!(factors.contains(&0.0) && factors.iter().any(|&factor| factor != 0.0));
        let f = |x: &Vector| scaled(x, &mut seeded(0), depth, true);
        let y = f(&x);
        assert_eq!(y.to_vec(), factors);
        for slopes in [y.sum(N).grad(&x), y.sum(N).backward().of(&x), jvp(f, &x, &x).1] {
            assert_near(&slopes, factors.clone(), EXACT);
        }
        let curvature = f(&x).square().sum(N).grad(&x).sum(N).backward().of(&x);
        assert_near(&curvature, factors.iter().map(|factor| 2.0 * factor * factor), EXACT);
    }
}

#[test]
fn the_second_call_leaves_a_shared_generator_alone() {
    let (rng, x) = (Arc::new(std::sync::Mutex::new(seeded(0))), vector(&[1.0; 4]).requires_grad());
    let shared = rng.clone();
    let y = recompute(&x, move |x| x * x.randn_like(&mut shared.lock().unwrap()));
    let state = rng.lock().unwrap().state();
    assert_eq!(y.sum(N).backward().of(&x).to_vec(), y.to_vec());
    assert_eq!(rng.lock().unwrap().state(), state);
}

#[test]
fn running_statistics_move_once() {
    let x = tensor!([B, D] = [[10.0, 0.0, 1.0], [30.0, 4.0, 1.0]]).requires_grad();
    let differentiate = |y: Tensor![B, D]| (y.pow(3.0).sum_all().grad(&x).square().sum_all()).backward();
    let shared = Arc::new(nn::BatchNorm::new(D));
    let norm = shared.clone();
    drop(differentiate(recompute(&x, move |x| {
        let norm = norm.clone();
        recompute(x, move |x| norm.forward(x, Mode::train(&mut seeded(0))))
    })));
    let layer = nn::Recomputed(nn::Recomputed(nn::BatchNorm::new(D)));
    drop(differentiate(layer.forward(&x, Mode::train(&mut seeded(0)))));
    for norm in [&*shared, &layer.0.0] {
        assert_near(&norm.running_mean(), [2.0, 0.2, 0.1], 1e-6);
        assert_near(&norm.running_var(), [20.9, 1.7, 0.9], 1e-6);
        assert_eq!(norm.buffers()[2].flat::<i64>().unwrap().to_vec(), [1]);
    }
}

#[test]
fn evaluation_is_repeated_with_the_statistics_that_it_had() {
    let (layer, x) = (nn::Recomputed(nn::BatchNorm::new(D).eps(0.0)), arange((B::of(2), D)).requires_grad());
    let y: Tensor![B, D] = layer.forward(&x, Mode::eval());
    let _: Tensor![B, D] = layer.forward(&x, Mode::train(&mut seeded(0)));
    assert_near(&y.sum_all().backward().of(&x), [1.0; 6], 1e-6);
}

/// The model's named tensors after a few steps, and the state of the generator.
fn trained<M>(mut model: M, forward: fn(&M, &Batch, Mode) -> Batch) -> (Vec<(String, Vec<f32>)>, [u64; 2])
where
    M: Module,
{
    let (mut optimizer, rng) = (optim::Sgd::new(0.1).momentum(0.9), &mut seeded(1));
    for _ in 0..5 {
        let x = randn((B::of(8), D), rng);
        let loss = forward(&model, &x, Mode::train(rng)).mse(&x);
        optimizer.step(&mut model, &loss.backward());
    }
    let all = model.parameters().into_iter().chain(model.buffers());
    let floats = all.filter_map(|tensor| Some((tensor.name().to_owned(), tensor.flat().ok()?.to_vec())));
    (floats.collect(), rng.state())
}

#[test]
fn recomputed_layers_train_as_the_layers_alone_do() {
    let rng = &mut seeded(0);
    let [first, second] = [(); 2].map(|()| {
        let (up, down) = (nn::Linear::new(D, Ff, rng), nn::Linear::new(Ff, D, rng));
        (up, nn::BatchNorm::new(Ff), nn::Gelu, nn::Dropout::new(0.3), down)
    });
    let lean = nn::Sequential(vec![nn::Recomputed(first.duplicate()), nn::Recomputed(second.duplicate())]);
    let expected = trained(nn::Sequential(vec![first, second]), |net, x, mode| net.forward(x, mode));
    assert_eq!(expected.0.len(), 16);
    assert_eq!(trained(lean, |net, x, mode| net.forward(x, mode)), expected);
}

#[test]
fn a_frozen_layer_passes_gradients_on_and_gets_none() {
    let mut layer = nn::Recomputed(nn::Linear::new(D, Ff, &mut seeded(0)));
    layer.freeze();
    let x = ones(D).requires_grad();
    let y: Tensor![Ff] = layer.forward(&x, Mode::eval());
    let gradients = y.sum(Ff).backward();
    assert_close!(gradients.of(&x), layer.0.weight().sum(Ff));
    assert!(gradients.try_of(&layer.0.weight()).is_err());
}

#[test]
fn the_function_may_take_a_gradient_by_an_argument_that_the_pass_does_not_want() {
    let (x, w) = (scalar(2.0).requires_grad(), scalar(3.0).requires_grad());
    let force = |x: &Scalar, w: &Scalar| {
        let w = w.clone();
        recompute(x, move |x| (x.square() * w.square()).grad(x))
    };
    let y = force(&x, &w);
    assert_eq!([no_grad(|| y.grad(&w)).item(), y.grad(&w).item()], [24.0; 2]);
    assert_eq!(no_grad(|| jvp(|w| force(&x, w), &w, &scalar(1.0))).1.item(), 24.0);

    // The second result does not depend on `x`, but is computed together with the first.
    let (_, square) = recompute((&x, &w), |(x, w)| (x.square().grad(x), w.square()));
    assert_eq!(square.backward().of(&w).item(), 6.0);
}

#[test]
fn a_gradient_inside_the_function_counts_the_ways_outside_it() {
    // Each is `w` times the slope of `x * x^2`, with the factors as arguments or as captures.
    let ways: [fn(Scalar, Scalar, &Scalar) -> Scalar; 4] = [
        |x, square, w| recompute((&x, &square, w), |(x, square, w)| (x * square).grad(x) * w),
        |x, square, w| recompute((&x, w), move |(x, w)| (x * &square).grad(x) * w),
        |x, square, w| recompute((&square, w), move |(square, w)| (&x * square).grad(&x) * w),
        |x, _, w| recompute((&x, &x, w), |(x, same, w)| (x * same.square()).grad(x) * w),
    ];
    let (x, w) = (scalar(2.0).requires_grad(), scalar(5.0).requires_grad());
    for way in ways {
        let y = way(x.clone(), x.square(), &w);
        assert_eq!([y.item(), y.grad(&w).item(), y.grad(&x).item()], [60.0, 12.0, 60.0]);
        assert_eq!(no_grad(|| jvp(|x| way(x.clone(), x.square(), &w), &x, &x)).1.item(), 120.0);
        let gradients = y.backward();
        assert_eq!([gradients.of(&w).item(), gradients.of(&x).item()], [12.0, 60.0]);
    }
}
