//! The operations that draw random numbers. No fixture can hold their results, so they are tested by their laws.

use crate::{DEVICE, assert_panics};
use shapewise::prelude::*;

axes! { N, Class }

const COUNT: usize = 4000;

/// Checks a mean against its expectation, to five standard errors.
#[track_caller]
fn assert_mean(samples: impl Iterator<Item = f64>, mean: f64, variance: f64) {
    let found = samples.sum::<f64>() / COUNT as f64;
    assert!(
        (found - mean).abs() <= 5.0 * (variance / COUNT as f64).sqrt(),
        "the mean is {found}, not {mean}"
    );
}

#[track_caller]
fn assert_uniform<E: Float>(x: Tensor![N; E]) {
    let x = x.cast::<f64>();
    assert!(x.iter().all(|x| (0.0..1.0).contains(&x)));
    assert_mean(x.iter(), 0.5, 1.0 / 12.0);
    assert_mean(x.iter().map(|x| x * x), 1.0 / 3.0, 4.0 / 45.0);
}

#[track_caller]
fn assert_normal<E: Float>(x: Tensor![N; E]) {
    for (power, mean, variance) in [(1, 0.0, 1.0), (2, 1.0, 2.0), (4, 3.0, 96.0)] {
        assert_mean(x.cast::<f64>().iter().map(|x| x.powi(power)), mean, variance);
    }
}

#[test]
fn samples_follow_their_distributions_in_each_element_type() {
    fn check<E: Float>(rng: &mut Rng) {
        let like = DEVICE.zeros(()).cast::<E>().expand(N::of(COUNT));
        assert_uniform(like.rand_like(rng));
        assert_uniform(like.new_rand(like.axis(N), rng));
        assert_normal(like.randn_like(rng));
        assert_normal(like.new_randn(like.axis(N), rng));
        assert!(like.slice(N, ..0).randn_like(rng).is_empty());
    }
    let rng = &mut seeded(1);
    assert_uniform(DEVICE.rand(N::of(COUNT), rng));
    assert_normal(DEVICE.randn(N::of(COUNT), rng));
    for check in [check::<f64>, check::<f32>, check::<f16>, check::<bf16>] {
        check(rng);
    }
}

#[test]
fn a_seed_gives_one_sequence_however_it_is_drawn() {
    let whole = rand(N::of(10), &mut seeded(7)).to_vec();
    let mut rng = seeded(7);
    let first = DEVICE.rand(N::of(3), &mut rng);
    let rest = DEVICE.rand(N::of(7), &mut Rng::from_state(rng.state()));
    assert_eq!(first.concat(&rest, N).to_vec(), whole);
    assert_ne!(rand(N::of(10), &mut seeded(8)).to_vec(), whole);
    assert_ne!(rng.fork().next_u64(), rng.fork().next_u64());
}

#[test]
fn whole_numbers_cover_their_range_evenly() {
    let x = DEVICE.randint(N::of(COUNT), -2..3, &mut seeded(2));
    assert!(x.iter().all(|x| (-2..3).contains(&x)));
    for value in -2..3 {
        assert_mean(x.iter().map(|x| f64::from(x == value)), 0.2, 0.16);
    }
    assert_eq!(DEVICE.randint(N::of(1), i64::MAX - 1..i64::MAX, &mut seeded(2)).to_vec(), [i64::MAX - 1]);
    for range in [3..3, i64::MIN..i64::MAX] {
        assert_panics("must hold from 1 to 2^32 numbers", || DEVICE.randint(N::of(1), range, &mut seeded(2)));
    }
}

#[test]
fn a_permutation_holds_each_position_once_in_no_order() {
    let order = DEVICE.randperm(N::of(COUNT), &mut seeded(3)).to_vec();
    assert_mean(order.windows(2).map(|pair| f64::from(pair[0] < pair[1])), 0.5, 1.0 / 12.0);
    let mut sorted = order;
    sorted.sort_unstable();
    assert!(sorted.into_iter().eq(0..COUNT as i64));
    assert!(DEVICE.randperm(N::of(0), &mut seeded(3)).is_empty());
}

#[test]
fn classes_are_drawn_with_their_probabilities() {
    fn check<E: Float>() {
        let p = [0.0, 0.5, 0.125, 0.0, 0.375, 0.0];
        let logits = Tensor::from_slice(Class::of(6), &p).unwrap().to(&*DEVICE).ln().cast::<E>();
        let drawn = logits.expand(N::of(COUNT)).reorder((Class, N)).categorical(Class, &mut seeded(4));
        for (class, p) in (0..).zip(p) {
            assert_mean(drawn.iter().map(|drawn| f64::from(drawn == class)), p, p * (1.0 - p));
        }
        assert!(logits.expand(N::of(0)).categorical(Class, &mut seeded(4)).is_empty());
    }
    for check in [check::<f64>, check::<f32>, check::<f16>, check::<bf16>] {
        check();
    }
    let draw = |logits: [f32; 2]| {
        Tensor::from_slice(Class::of(2), &logits)
            .unwrap()
            .to(&*DEVICE)
            .categorical(Class, &mut seeded(4))
            .item()
    };
    assert_eq!(draw([-3e38, 3e38]), 1);
    for logits in [[f32::NEG_INFINITY; 2], [0.0, f32::NAN], [f32::INFINITY, 0.0]] {
        assert_panics("a row of logits holds NaN", || draw(logits));
    }
}
