//! `assert_independent` and `assert_causal`.

use crate::{device, fails};
use shapewise::prelude::*;
use std::cell::Cell;

axes! { B = 3, #[independent] Sample, T = 5, S = 5, D = 4, Vocab = 7, N }
type X = Tensor![B, T, D];

fn sample() -> X {
    randn((B, T, D), &mut seeded(0)).to(&device())
}

const MIXES: &[&str] = &["`assert_independent`: `f` mixes positions of `B`"];
const LOOKS_AHEAD: &[&str] = &["`assert_causal`: `f` looks ahead along `T`"];

#[test]
fn functions_of_one_sample_pass_whatever_they_return() {
    let x = sample();
    assert_independent(|x| x.softmax(D), &x, B);
    assert_independent(|x| tensor!([D, B] = x.standardize(T, 1e-5).max(T)), &x, B);
    assert_independent(|x| (x.argmax(D), tensor!(x > 0.0), x.cast::<f64>().cumsum(T)), &x, B);
    assert_independent(|x| x.sort(T), &x.reorder((D, B, T)), B);
    assert_independent(|x| x.ln(), &x, B);
    assert_independent(|x| x.square().sum_all().grad(x), &x.clone().requires_grad(), B);
}

#[test]
fn each_way_to_mix_samples_fails() {
    let leaks: [fn(&X) -> X; 10] = [
        |x| x.softmax(B),
        |x| tensor!(x - x.mean(B).detach()),
        |x| tensor!(x - x.max(B)),
        |x| tensor!(x - x.min([B, T, D])),
        |x| tensor!(x + x.argmax(B).cast::<f32>()),
        |x| tensor!(x / x.std([B, T, D], 0)),
        |x| tensor!(x + x.standardize(D, 1e-5).mean(B)),
        |x| tensor!(x + (x * 1e3).tanh().roll(B, 1)),
        |x| tensor!(x * x.mean(B)),
        |x| x.sort(B),
    ];
    for x in [sample(), sample().zeros_like(), sample().ones_like()] {
        for leak in leaks {
            fails(MIXES, || assert_independent(leak, &x, B));
        }
    }
    fails(&["the result's `.1` at [B="], || assert_independent(|x| (x.exp(), x.flip(B)), &sample(), B));
}

/// Adds position `from` of `N` to position `to`.
fn wire(x: &Tensor![N], from: usize, to: usize) -> Tensor![N] {
    let mut y = x.clone();
    tensor!(y.view_mut().select(N, to) += x.select(N, from));
    y
}

#[test]
fn a_leak_between_any_two_positions_is_found_and_named() {
    let x = randn(N::of(6), &mut seeded(1)).to(&device());
    for (from, to) in (0..6).flat_map(|from| (0..6).map(move |to| (from, to))).filter(|(a, b)| a != b) {
        let said = format!("the input at [N={from}] moved the result at [N={to}]");
        fails(&[&said], || assert_independent(|x| wire(x, from, to), &x, N));
        if from > to {
            fails(&[&said], || assert_causal(|x| wire(x, from, to), &x, N));
        } else {
            assert_causal(|x| wire(x, from, to), &x, N);
        }
    }
    let long = randn(N::of(700), &mut seeded(1)).to(&device());
    fails(&["[N=334] moved the result at [N=333]"], || assert_causal(|x| wire(x, 334, 333), &long, N));
}

#[test]
fn a_long_batch_takes_few_calls() {
    let (x, calls) = (randn(N::of(4096), &mut seeded(1)).to(&device()), Cell::new(0));
    let counted = |x: &Tensor![N]| {
        calls.set(calls.get() + 1);
        x.tanh()
    };
    assert_independent(counted, &x, N);
    assert!(calls.get() < 400, "{} calls", calls.get());
}

#[test]
fn a_faint_leak_fails_and_rounding_passes() {
    for seed in 0..20 {
        let x = randn((B, T, D), &mut seeded(seed)).to(&device());
        for faint in [1e-3, 1e-5, 1e-6] {
            fails(MIXES, || assert_independent(|x| tensor!(x + x.mean(B) * faint), &x, B));
        }
        assert_independent(|x| tensor!((x - x.max([B, T, D])).softmax(D)), &x, B);
        assert_independent(|x| tensor!(x + x.mean(B) - x.mean(B)), &x, B);
        assert_causal(|x| tensor!(x.sum(T) - x.flip(T).cumsum(T).flip(T) + x), &x, T);
    }
    let x = sample();
    fails(&["far larger"], || {
        assert_independent(|x| tensor!((x.max(B) > 9.0).if_else(f32::INFINITY, x)), &x, B)
    });
    fails(MIXES, || assert_independent(|x| tensor!((x > 1.0).if_else(-1e9, x + x.mean(B) * 0.01)), &x, B));
    fails(MIXES, || assert_independent(|x| tensor!(x + x.mean(B) * 1e-12), &x.cast::<f64>(), B));
}

#[test]
fn every_float_type_works_in_generic_code() {
    fn check<A: Axis, E: Float>(x: &Tensor![A, T, D; E]) {
        assert_independent(|x| x.softmax(D), x, A::AXIS);
        assert_causal(|x| x.cumsum(T), x, T);
        fails(MIXES, || assert_independent(|x| tensor!(x + x.mean(A) * 0.01), x, A::AXIS));
    }
    check(&sample().cast::<f16>());
    check(&sample().cast::<bf16>());
    check(&sample().cast::<f64>());
}

#[test]
fn ids_stay_in_their_range_and_masks_are_flipped() {
    let table = randn((Vocab, D), &mut seeded(2)).to(&device());
    let ids = randint((B, T), 2..7, &mut seeded(3)).to(&device());
    let strays = Cell::new(0);
    let embed = |ids: &Tensor![B, T; i64]| -> X {
        strays.set(strays.get() + ids.iter().filter(|id| !(2..7).contains(id)).count());
        tensor!(table.take(Vocab, ids))
    };
    assert_independent(embed, &ids, B);
    assert_causal(|ids| embed(ids).cumsum(T), &ids, T);
    assert_eq!(strays.get(), 0);
    for ids in [ids.clone(), ids.zeros_like(), ids.full_like(6)] {
        fails(LOOKS_AHEAD, || assert_causal(|ids| embed(ids).softmax(T), &ids, T));
    }
    for mask in [tensor!(ids > 3), tensor!(ids > 9), tensor!(ids > 0)] {
        assert_independent(|mask| mask.any(T), &mask, B);
        fails(MIXES, || assert_independent(|mask| tensor!(mask ^ mask.all([B, T])), &mask, B));
    }
    assert_independent(|bytes| bytes.flip(T), &ids.cast::<u8>(), B);
}

#[test]
fn attention_is_causal_under_the_right_mask_in_any_spelling() {
    let (x, past) = (sample(), causal_mask((T, S)).to(&device()));
    let added = |x: &X, visible: &Tensor![T, S; bool]| {
        let keys = x.rename(T, S);
        tensor!((x.dot(keys, D) + (visible.cast::<f32>() - 1.0) * 1e4).softmax(S).dot(keys, S))
    };
    assert_causal(|x| added(x, &past), &x, T);
    assert_causal(|x| added(x, &past), &(&x * 5.0), T);
    assert_causal(|x| added(&x.sqrt(), &past), &x.abs(), T);
    assert_causal(|x| tensor!(x.causal_attention(x.rename(T, S), x.rename(T, S), D, T, S)), &x, T);
    fails(LOOKS_AHEAD, || assert_causal(|x| added(x, &past.swap(T, S)), &x, T));
    fails(LOOKS_AHEAD, || assert_causal(|x| added(&x.standardize(T, 1e-5), &past), &x, T));
}

#[test]
fn a_stable_softmax_may_shift_by_scores_that_it_then_hides() {
    fn attend<E: Float>(x: &Tensor![B, T, D; E]) -> Tensor![B, T, D; E] {
        let (keys, past) = (x.rename(T, S), causal_mask((T, S)).to(&device()));
        tensor! {
            let scores = x.dot(keys, D) / 2.0;
            let weights = (scores - scores.max(S)).exp() * past.cast::<E>();
            (weights / weights.sum(S)).dot(keys, S)
        }
    }
    for seed in 0..20 {
        let x = randn((B, T, D), &mut seeded(seed)).to(&device());
        assert_causal(attend, &x, T);
        assert_causal(attend, &x.cast::<f64>(), T);
    }
}

#[test]
fn a_function_may_refuse_some_inputs() {
    let spread = tensor!(eye([D, Twin<D>]).expand(B) * (arange(B) + 1.0)).to(&device());
    assert_independent(|m| m.cholesky(D, Twin::<D>).unwrap(), &spread, B);
    fails(MIXES, || assert_independent(|m| m.cumsum(B).cholesky(D, Twin::<D>).unwrap(), &spread, B));
}

#[test]
fn a_nan_that_spreads_is_a_leak() {
    let mut x = sample();
    x.view_mut().select(B, 1).fill(f32::NAN);
    assert_independent(|x| x.softmax(D), &x, B);
    fails(&["[B=1]", "from NaN"], || assert_independent(|x| tensor!(x + x.sum(B) * 0.0), &x, B));
}

#[test]
fn a_check_that_could_tell_nothing_fails() {
    let (x, dropout, mut rng) = (sample(), nn::Dropout::new(0.5), seeded(4));
    for x in [&x, &x.zeros_like()] {
        fails(&["not deterministic"], || {
            assert_independent(|x| dropout.forward(x, Mode::train(&mut rng)), x, B)
        });
    }
    assert_independent(|x| dropout.forward(x, Mode::train(&mut seeded(4))), &x, B);
    fails(&["no input changes", "captures"], || assert_independent(|_| x.softmax(B), &x, B));
    fails(&["gives NaN"], || assert_independent(|x| tensor!(x * f32::NAN), &x, B));
    fails(&["axis `N` has size 1"], || assert_independent(|x| x.exp(), &ones(N::of(1)), N));
    fails(&["axis `N` has size 0"], || assert_causal(|x| x.exp(), &ones(N::of(0)), N));
    fails(&["no elements"], || assert_independent(|x| x.exp(), &ones((B, N::of(0))), B));
    fails(&["takes [N=4] and gives [N=3]"], || assert_causal(|x| x.slice(N, 1..), &ones(N::of(4)), N));
}

#[test]
fn a_marked_axis_needs_nothing_extra() {
    let x = sample().rename(B, Sample);
    assert_independent(|x| x.softmax(D), &x, Sample);
    assert_causal(|x| x.cumsum(across(Sample)), &x, Sample);
    fails(&["mixes positions of `Sample`"], || assert_independent(|x| x.softmax(across(Sample)), &x, Sample));
    let mask = tensor!([Sample; bool] = [true, true, false]).to(&device());
    assert_ignores_padding(|x, mask| tensor!(mask.if_else(x, 0.0).sum(across(Sample))), &x, &mask, Sample);
}
