//! What only run time can tell stops the program, with the axis and its sizes.

use crate::support::assert_panics;
use shapewise::prelude::*;

axes! { B, T, S, In, Out = 2, Eight = 8 }

#[test]
fn a_layer_refuses_another_size_than_it_was_made_for() {
    let (rng, four, x) = (&mut seeded(0), In::of(4), ones((B::of(2), T::of(3), In::of(6))));
    let words = ["made for axis `In` of size 4", "[B=2, T=3, In=6]"];
    let (cell, attention) = (nn::GruCell::new(four, Out, rng), nn::MultiHeadAttention::new(four, 2, rng));
    assert_panics(&words, || nn::Linear::new(four, Out, rng).forward(&x));
    assert_panics(&words, || nn::LayerNorm::new(four).forward(&x));
    assert_panics(&words, || nn::RmsNorm::new(four).forward(&x));
    assert_panics(&words, || nn::BatchNorm::new(four).forward(&x, Mode::eval()));
    assert_panics(&words, || nn::Conv1d::new(four, Out, T, 1, Conv::new(), rng).forward(&x));
    assert_panics(&words, || cell.forward(&x, &cell.initial_state(&x)));
    assert_panics(&words, || attention.forward(&x, T));

    let (x, longer) = (ones((B::of(2), four)), B::of(3));
    assert_panics(&["`B` has size 2", "but 3"], || cell.forward(&x, &ones((longer, Out))));
    assert_panics(&["`B` has size 2", "but 3"], || {
        attention.forward_cross(&x, &ones((longer, S::of(1), four)), S)
    });
    let (memory, visible) = (ones((S::of(1), four)), ones(S::of(2)).cast::<bool>());
    assert_panics(&["`S` has size 1", "but 2"], || attention.forward_masked(&x, &memory, S, &visible));
}

#[test]
fn layers_refuse_what_has_no_meaning() {
    let rng = &mut seeded(0);
    let shrinking = nn::Conv1d::new(Out, Out, Eight, 3, Conv::new(), rng);
    assert_panics(&["6 positions", "`Eight` has size 8"], || shrinking.forward(&ones((Out, Eight))));
    assert_panics(&["`In=3`", "2 groups"], || {
        nn::Conv1d::new(In::of(3), Out, T, 1, Conv::new().groups(2), rng)
    });
    assert_panics(&["`Eight=8`", "3 heads"], || nn::MultiHeadAttention::new(Eight, 3, rng));
    let one = ones((B::of(1), Out));
    assert_panics(&["at least two values", "[B=1, Out=2]"], || {
        nn::BatchNorm::new(Out).forward(&one, Mode::train(rng))
    });
    let ids = tensor!([B; i64] = [8]);
    assert_panics(&["Embedding", "8"], || nn::Embedding::new(Eight, Out, rng).forward(&ids));
    assert_panics(&["cross_entropy", "8"], || one.cross_entropy(&ids, Out));
    assert_panics(&["`B` has size"], || one.mse(&ones((B::of(3), Out))));
    assert_panics(&["`B` has size"], || one.cross_entropy(&tensor!([B; i64] = [0, 0]), Out));
}

#[test]
fn settings_out_of_range_are_refused() {
    assert_panics(&["learning rate", "-1"], || optim::Sgd::new(-1.0));
    assert_panics(&["momentum", "1"], || optim::Sgd::new(0.1).momentum(1.0));
    assert_panics(&["beta", "NaN"], || optim::Adam::new(0.1).betas(0.9, f64::NAN));
    assert_panics(&["dropout", "10"], || nn::Dropout::new(10.0));
    let mut w = ones(()).requires_grad();
    let grads = w.backward();
    assert_panics(&["learning rate", "NaN"], || {
        optim::Sgd::new(optim::Schedule::from_fn(|_| f64::NAN)).step(&mut w, &grads)
    });
}

#[test]
fn a_convolution_whose_result_needs_another_name_asks_for_it() {
    axes! { Plane = 1, Long = 28, Half = 14 }
    let (x, rng) = (ones((Plane, Long)), &mut seeded(0));
    let padded = Conv::new().padding::<1>();
    let same_name = nn::Conv1d::new(Plane, Plane, Long, 3, padded.stride::<2>(), rng);
    assert_panics(&["`Long` has size 28", "an axis of size 14", "`output_as`"], || same_name.forward(&x));
    let too_long = nn::Conv1d::new(Plane, Plane, Long, 3, padded.stride::<4>(), rng).output_as(Half);
    assert_panics(&["`Half` has size 14", "an axis of size 7"], || too_long.forward(&x));
    let unpadded = nn::Conv1d::new(Plane, Plane, Long, 5, Conv::new(), rng);
    assert_panics(&["an axis of size 24", "a padding of 2"], || unpadded.forward(&x));
}
