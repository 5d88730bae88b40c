//! The KV cache against `concat`, and the sampler against transformers.

use super::device;
use crate::support::assert_panics;
use shapewise::prelude::*;

axes! { B, T, Past, H = 2, Dh, Vocab }

type Cache = nn::KvCache<(H, Past, Dh), Past>;

fn piece(count: usize, width: usize, rng: &mut Rng) -> Tensor![T, H, Dh] {
    device().randn((T::of(count), H, Dh::of(width)), rng)
}

#[test]
fn a_cache_holds_what_was_appended_and_moves_only_to_grow() {
    let (rng, mut cache) = (&mut seeded(0), Cache::with_capacity(4));
    let (mut all_keys, mut all_values, mut capacities) = (Vec::new(), Vec::new(), Vec::new());
    for count in [3, 1, 1, 0, 2, 12] {
        let (k, v) = (piece(count, 4, rng), piece(count, 6, rng).reorder((Dh, T, H)));
        let (keys, values) = cache.append(&k, &v, T);
        all_keys.push(k);
        all_values.push(v);
        assert_close!(keys.rename(Past, T), concat(&all_keys, T), atol = 0.0);
        assert_close!(values.rename(Past, T), concat(&all_values, T), atol = 0.0);
        capacities.push(cache.capacity());
    }
    assert_eq!((cache.len(), capacities), (19, vec![4, 4, 8, 8, 8, 19]));
}

#[test]
fn a_token_is_written_in_place() {
    let (k, mut cache) = (ones((T::of(1), H, Dh::of(64))), Cache::with_capacity(1000));
    let mut start = || cache.append(&k, &k, T).0.select(H, 0).as_slice().unwrap().as_ptr();
    let first = start();
    assert!((0..999).all(|_| start() == first));
}

#[test]
fn a_cache_can_be_cut_branched_and_cleared() {
    let (rng, mut cache) = (&mut seeded(1), Cache::new());
    let [start, left, right] = [3, 1, 1].map(|count| piece(count, 4, rng));
    let earlier = cache.append(&start, &start, T).0;
    cache.truncate(2);
    let mut branch = cache.clone();
    let found = [cache.append(&left, &left, T).0, branch.append(&right, &right, T).0];
    for (found, last) in found.iter().zip([left, right]) {
        assert_close!(found.rename(Past, T), concat([start.slice(T, ..2), last], T));
    }
    assert_close!(earlier.rename(Past, T), start);

    let wider = piece(1, 5, rng);
    assert_panics(&["[H=2, Past=3, Dh=4]", "Dh=5", "`clear`"], || cache.append(&wider, &wider, T));
    assert_panics(&["differ along `T`"], || cache.append(&start, &start.slice(T, ..1), T));
    assert_eq!(cache.len(), 3);
    cache.clear();
    assert_close!(cache.append(&wider, &wider, T).1.rename(Past, T), wider);
}

#[test]
fn gradients_reach_every_piece_even_after_a_move() {
    let (rng, mut cache) = (&mut seeded(2), Cache::new());
    let pieces = [2, 1, 3].map(|count| piece(count, 4, rng).requires_grad());
    let (keys, values) = pieces.iter().map(|x| cache.append(x, &(x * 3.0), T)).last().unwrap();
    let grads = tensor!((keys * values).sum_all()).backward();
    pieces.iter().for_each(|x| assert_close!(grads.of(x), x * 6.0));
    cache.clear();
    assert!(!cache.append(&pieces[0].detach(), &pieces[0].detach(), T).0.is_tracked());
}

#[test]
fn a_sampler_keeps_the_tokens_that_transformers_keeps() {
    let file = Archive::from_bytes(include_bytes!("../fixtures/sampling.safetensors").as_slice()).unwrap();
    let logits = file.get::<(B, Vocab), f32>("logits").unwrap().to(&device());
    for entry in file.entries().filter(|entry| entry.name() != "logits") {
        let [temperature, k, p] = <[&str; 3]>::try_from(Vec::from_iter(entry.name().split(' '))).unwrap();
        let sampler = nn::Sampler::new().temperature(temperature.parse().unwrap());
        let sampler = sampler.top_k(k.parse().unwrap()).top_p(p.parse().unwrap());
        let expected = file.get::<(B, Vocab), f32>(entry.name()).unwrap().to(&device());
        assert_close!(sampler.probabilities(&logits, Vocab), expected, atol = 1e-6);
        assert_close!(sampler.probabilities(&logits.reorder((Vocab, B)), Vocab), expected, atol = 1e-6);
    }
}

#[test]
fn draws_follow_the_probabilities() {
    let logits = tensor!([Vocab] = [0.1, 0.4, 0.2, 0.3]).ln().to(&device());
    let (sampler, rng) = (nn::Sampler::new().top_p(0.85), &mut seeded(3));
    let drawn = sampler.sample(&logits.expand(B::of(2000)), Vocab, rng).to_vec();
    for (token, expected) in [0.0, 4.0 / 9.0, 2.0 / 9.0, 3.0 / 9.0].into_iter().enumerate() {
        let share = drawn.iter().filter(|&&id| id == token as i64).count() as f64 / 2000.0;
        assert!((share - expected).abs() <= 0.1 * expected, "token {token}: {share}");
    }
    for likeliest in
        [sampler.temperature(0.0), sampler.temperature(1e-300), sampler.top_k(1), sampler.top_p(0.0)]
    {
        assert_eq!(likeliest.sample(&logits.cast::<bf16>(), Vocab, rng).item(), 1);
        assert_eq!(likeliest.probabilities(&logits, Vocab).to_vec(), [0.0, 1.0, 0.0, 0.0]);
        assert_panics(&["NaN"], || likeliest.sample(&(&logits * f32::NAN), Vocab, rng).item());
    }
    assert_panics(&["`top_k`"], || sampler.top_k(0));
    assert_panics(&["`top_p`", "1.5"], || sampler.top_p(1.5));
    assert_panics(&["`temperature`", "-1"], || sampler.temperature(-1.0));
}
