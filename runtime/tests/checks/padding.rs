//! `assert_ignores_padding`.

use crate::{device, fails};
use shapewise::prelude::*;

axes! { B = 3, T, S, D = 4, Vocab = 7, Slot = 5 }
type X = Tensor![B, T, D];
type Mask = Tensor![B, T; bool];

/// Sequences of 5, 3 and 4 positions, padded at the end.
fn sample() -> (X, Mask) {
    let lengths = tensor!([B; i64] = [5, 3, 4]);
    let mask = tensor!(index(T::of(5)).expand(B) < lengths);
    (randn((B, T::of(5), D), &mut seeded(0)).to(&device()), mask.to(&device()))
}

fn pool(x: &X, mask: &Mask) -> Tensor![B, D] {
    tensor!((x * mask.cast::<f32>()).sum(T) / mask.cast::<f32>().sum(T))
}

fn attend(x: &X, mask: &Mask) -> X {
    let keys = x.rename(T, S);
    tensor!(x.masked_attention(keys, keys, D, S, mask.rename(T, S)))
}

const READS: &[&str] = &["`assert_ignores_padding`: `f` reads the padding along `T`"];

#[test]
fn masked_functions_pass_with_padding_on_either_side() {
    let (x, mask) = sample();
    for mask in [mask.flip(T), mask] {
        assert_ignores_padding(pool, &x, &mask, T);
        assert_ignores_padding(attend, &x, &mask, T);
        assert_ignores_padding(|x, mask| (pool(x, mask).sum_all(), x.tanh()), &x, &mask, T);
        assert_ignores_padding(|x, mask| pool(x, &mask.reorder((B, T))), &x, &mask.reorder((T, B)), T);
    }
}

#[test]
fn what_the_padding_holds_must_not_show() {
    let (x, mask) = sample();
    fails(READS, || assert_ignores_padding(|x, _| x.max(T), &x, &mask, T));
    fails(READS, || assert_ignores_padding(|x, mask| attend(x, &!mask), &x, &mask, T));
    fails(READS, || assert_ignores_padding(|x, mask| pool(&x.standardize(T, 1e-5), mask), &x, &mask, T));
    fails(&["the input at [B=1, T=3] moved the result at [B=1, D="], || {
        assert_ignores_padding(|x, _| x.select(T, 3), &x, &mask, T);
    });
}

#[test]
fn nor_must_how_much_there_is() {
    let (x, mask) = sample();
    fails(&["how much padding", "making `T` 10 long and not 5"], || {
        assert_ignores_padding(|x, mask| tensor!((x * mask.cast::<f32>()).mean(T)), &x, &mask, T);
    });
}

#[test]
fn nor_must_whether_there_is_any() {
    let (x, mask) = sample();
    for mask in [mask.flip(T), mask] {
        // Each sample is padded already, so more padding changes nothing.
        let (x, mask) = (x.pad(T, 1, 1, 0.0), mask.pad(T, 1, 1, false));
        fails(&["how much padding", "`-inf` and not 0"], || {
            assert_ignores_padding(|x, mask| tensor!(mask.if_else(x, 0.0).max(T)), &x, &mask, T);
        });
        assert_ignores_padding(|x, mask| tensor!(mask.if_else(x, f32::NEG_INFINITY).max(T)), &x, &mask, T);
    }
    let ((x, mask), lengths) = (sample(), tensor!([B; i64] = [5, 3, 4]).to(&device()));
    let by_lengths = |x: &X, _: &Mask| tensor!((x.index(T).expand(B) < lengths).if_else(x, -1e9).max(T));
    assert_ignores_padding(by_lengths, &x, &mask, T);
}

#[test]
fn ids_a_fixed_axis_and_a_longest_input_work() {
    let (x, mask) = sample();
    let table = randn((Vocab, D), &mut seeded(1)).to(&device());
    let ids = tensor!(mask.if_else(randint([B, T::of(5)], 1..7, &mut seeded(2)).to(&device()), 0));
    assert_ignores_padding(|ids, mask| pool(&tensor!(table.take(Vocab, ids)), mask), &ids, &mask, T);
    fails(READS, || assert_ignores_padding(|ids, _| tensor!(table.take(Vocab, ids).sum(T)), &ids, &mask, T));
    assert_ignores_padding(|x, mask| pool(&x.rename(T, Slot).rename(Slot, T), mask), &x, &mask, T);
    let (x, mask) = (x.rename(T, Slot), mask.rename(T, Slot));
    assert_ignores_padding(|x, mask| tensor!(mask.if_else(x, 0.0).sum(Slot)), &x, &mask, Slot);
}

#[test]
fn a_mask_that_could_tell_nothing_fails() {
    let (x, mask) = sample();
    for all in [true, false] {
        fails(&["some padded ones"], || assert_ignores_padding(pool, &x, &mask.full_like(all), T));
    }
    fails(&["axis `T` has size 5"], || assert_ignores_padding(pool, &x, &mask.slice(T, 1..), T));
}
