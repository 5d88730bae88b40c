//! A penalty on the gradient, through each kind of layer.

use crate::support::*;
use shapewise::prelude::*;

axes! { B, T, W, In, Out, Vocab = 5 }

type Input = Tensor![B, T, In; f64];

fn for_each_size(check: impl Fn(Input, Extent<In>, Extent<Out>, &mut Rng)) {
    for [b, t, ins, outs] in [[2, 3, 4, 5], [4; 4]] {
        let x = noise(zeros((B::of(b), T::of(t), In::of(ins))), 0);
        check(x, In::of(ins), Out::of(outs), &mut seeded(1));
    }
}

/// `model`, with `step` times a fixed direction added to one parameter, or to all.
fn moved<M: Module + Clone>(model: &M, name: Option<&str>, step: f64) -> M {
    let mut model = model.duplicate();
    model.set_parameters(|old| {
        let is_moved = name.is_none_or(|name| name == old.name());
        is_moved.then(|| old.flat::<f64>().unwrap() + direction(old) * step)
    });
    model
}

fn direction(of: &nn::Parameter) -> Tensor![Rest; f64] {
    noise(zeros(Rest::of(of.element_count())), of.name().len() as u64)
}

/// Compares the penalty's gradients with differences of a penalty that `backward` has computed. `run` gives a tracked
/// value, and the model's output for it.
#[track_caller]
fn check<M: Module + Clone, X: Shape, Y: Shape>(
    model: M,
    run: impl Fn(&M) -> (Tensor<X, f64>, Tensor<Y, f64>),
) {
    // A new norm has weights of 1 and 0, which would hide a term.
    let model = moved(&model, None, 0.1);
    let score = |y: Tensor<Y, f64>| (y.randn_like(&mut seeded(2)) + y).sin().sum_all();
    let reference = |model: &M| {
        let (x, y) = run(model);
        score(y).backward().of(&x).square().mean_all().item()
    };
    let (x, y) = run(&model);
    let penalty = score(y).grad(&x).square().mean_all();
    assert_near(&penalty, [reference(&model)], EXACT);
    let gradients = penalty.backward();
    for parameter in model.parameters() {
        let slope = (parameter.flat_gradient::<f64>(&gradients).unwrap() * direction(&parameter)).sum_all();
        let expected = difference(|step| reference(&moved(&model, Some(parameter.name()), step)));
        assert!(expected.abs() > 1e-5, "the penalty hardly depends on {parameter}");
        assert_near(&slope, [expected], 10.0 * ROUGH);
    }
}

#[track_caller]
fn check_by_input<M: Module + Clone, Y: Shape>(
    model: M,
    x: &Input,
    run: impl Fn(&M, &Input) -> Tensor<Y, f64>,
) {
    let x = x.clone().requires_grad();
    check(model, |model| (x.clone(), run(model, &x)));
}

#[test]
fn linear_layers_and_dropout() {
    for_each_size(|x, ins, outs, rng| {
        let (up, down) =
            (nn::Linear::new(ins, outs, rng).cast::<f64>(), nn::Linear::new(outs, ins, rng).cast::<f64>());
        let layers = (up, nn::Gelu, nn::Dropout::new(0.3), down);
        let (plain, lean) = (nn::Sequential(layers.clone()), nn::Recomputed(layers));
        check_by_input(plain, &x, |net, x| -> Input { net.forward(x, Mode::train(&mut seeded(3))) });
        check_by_input(lean, &x, |net, x| -> Input { net.forward(x, Mode::train(&mut seeded(3))) });
    });
}

#[test]
fn convolutions_and_pools() {
    for_each_size(|x, ins, outs, rng| {
        let settings = RunTimeConv::new().padding(1).stride(2);
        let line: nn::Conv1d<In, Out, T> = nn::Conv1d::new(ins, outs, T, 2, settings, rng);
        check_by_input(line.cast::<f64>(), &x, |conv, x| -> Tensor![B, T, Out; f64] { conv.forward(x) });
        let plane: nn::Conv2d<In, Out, B, T> = nn::Conv2d::new(ins, outs, (B, T), 2, settings, rng);
        check_by_input(plane.cast::<f64>(), &x, |conv, x| {
            let y: Tensor![B, T, Out; f64] = conv.forward(x);
            tensor!(y.max_pool([B, T], RunTimePool::size(2)) * y.avg_pool([B, T], RunTimePool::size(2)))
        });
    });
}

#[test]
fn norms() {
    for_each_size(|x, ins, _, _| {
        check_by_input(nn::LayerNorm::new(ins).cast::<f64>(), &x, |norm, x| -> Input { norm.forward(x) });
        check_by_input(nn::RmsNorm::new(ins).cast::<f64>(), &x, |norm, x| -> Input { norm.forward(x) });
        let norm = nn::BatchNorm::new(ins).cast::<f64>();
        check_by_input(norm.clone(), &x, |norm, x| -> Input { norm.forward(x, Mode::eval()) });
        check_by_input(norm, &x, |norm, x| -> Input { norm.forward(x, Mode::train(&mut seeded(0))) });
    });
}

#[test]
fn attention() {
    for_each_size(|x, ins, _, rng| {
        let layer = nn::MultiHeadAttention::new(ins, 2, rng).cast::<f64>();
        check_by_input(layer.clone(), &x, |layer, x| -> Input { layer.forward(x, T) });
        check_by_input(layer.clone(), &x, |layer, x| -> Input { layer.forward_causal(x, T) });
        let visible = tensor!([W; bool] = [true, false, true]);
        check_by_input(layer, &x, |layer, x| -> Input {
            layer.forward_masked(x, &x.slice_as(T, ..3, W).cos(), W, &visible)
        });
    });
}

#[test]
fn a_gru_over_time() {
    for_each_size(|x, ins, outs, rng| {
        check_by_input(nn::GruCell::new(ins, outs, rng).cast::<f64>(), &x, |cell, x| {
            let start: Tensor![B, Out; f64] = cell.initial_state(&x.select(T, 0));
            x.unstack(T).iter().fold(start, |state, x| cell.forward(x, &state))
        });
    });
}

#[test]
fn whole_padded_sequences() {
    for_each_size(|x, ins, outs, rng| {
        let lengths = tensor!(3 - x.index(B));
        check_by_input(nn::Lstm::bidirectional(ins, outs, T, 1, rng).cast::<f64>(), &x, |lstm, x| {
            lstm.forward_padded(x, &lengths, Mode::eval()).0
        });
        check_by_input(nn::Gru::stacked(ins, outs, T, 2, rng).cast::<f64>(), &x, |gru, x| {
            gru.forward_padded(x, &lengths, Mode::eval()).1
        });
    });
}

#[test]
fn an_embedding_that_is_tied_to_the_output() {
    let ids = tensor!([B, T; i64] = [[0, 3, 3], [4, 0, 1]]);
    check(nn::Embedding::new(Vocab, In::of(4), &mut seeded(0)).cast::<f64>(), |table| {
        let x: Input = table.forward(&ids);
        let x = x.requires_grad();
        let y: Tensor![B, T, Vocab; f64] = nn::Linear::from_weights(&table.weight(), None).forward(&x);
        (x, y.log_softmax(Vocab))
    });
}

#[test]
fn steps_on_a_penalty_alone_follow_a_closed_form() {
    let mut layer = nn::Linear::new(In::of(3), Out::of(1), &mut seeded(0)).cast::<f64>();
    let (mut expected, bias) = (layer.weight().to_vec(), layer.bias().unwrap().to_vec());
    let (x, mut optimizer) = (noise(zeros((B::of(2), In::of(3))), 0).requires_grad(), optim::Sgd::new(0.1));
    for _ in 0..5 {
        let y: Tensor![B, Out; f64] = layer.forward(&x);
        let penalty = (y.sum_all().grad(&x).norm(In) - 1.0).square().mean(B);
        // The bias has no bearing on the slope, which the optimiser must not take for a mistake.
        optimizer.step(&mut layer, &penalty.backward());
        let length = expected.iter().map(|w| w * w).sum::<f64>().sqrt();
        expected.iter_mut().for_each(|w| *w -= 0.2 * (length - 1.0) * *w / length);
        assert_near(&layer.weight(), expected.clone(), EXACT);
    }
    assert_eq!(layer.bias().unwrap().to_vec(), bias);
}
