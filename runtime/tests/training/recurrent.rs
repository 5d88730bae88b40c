//! Whole-sequence layers against their own cells, and at their edges. `device/recurrent.rs` compares them with PyTorch.

use crate::support::{assert_panics, names};
use nn::{Below, Direction, Gates, Layers, LstmState};
use shapewise::check_gradients;
use shapewise::prelude::*;

axes! { B, T, In = 3, Out, Agent }

fn input(batch: usize, steps: usize) -> Tensor![B, T, In; f64] {
    randn((B::of(batch), T::of(steps), In), &mut seeded(1)).cast()
}

fn both_ways(hidden: usize) -> nn::Lstm<In, Out, T, nn::BothWays, f64> {
    nn::Lstm::bidirectional(In, Out::of(hidden), T, 2, &mut seeded(0)).cast()
}

#[track_caller]
fn assert_same_gradients(layer: &impl Module, [found, expected]: [Tensor![; f64]; 2]) {
    assert_close!(found, expected);
    let (found, expected) = (found.backward(), expected.backward());
    for parameter in layer.parameters() {
        let of = |grads| parameter.flat_gradient::<f64>(grads).unwrap();
        assert_close!(of(&found), of(&expected));
    }
}

#[test]
fn a_layer_is_a_loop_over_its_cells() {
    for (batch, steps, hidden) in [(1, 20, 70), (2, 3, 9), (13, 4, 130), (100, 2, 5)] {
        let (x, hidden, rng) = (input(batch, steps), Out::of(hidden), &mut seeded(0));
        let lstm = nn::Lstm::stacked(In, hidden, T, 2, rng).cast::<f64>();
        let (lower, upper) = (lstm.first_cell(0), lstm.later_cell(1, 0));
        let mut states = [(); 2].map(|()| lower.initial_state(&x.select(T, 0)));
        let outputs = x.unstack(T).into_iter().map(|x| {
            states[0] = lower.forward(&x, &states[0]);
            states[1] = upper.forward(&states[0].hidden.rename(Out, Below), &states[1]);
            states[1].hidden.clone()
        });
        let by_hand = stack(Vec::from_iter(outputs), T).sin().sum_all() + states[0].cell.sum_all();
        let (y, last) = lstm.forward(&x, Mode::eval());
        assert_same_gradients(&lstm, [y.sin().sum_all() + last.cell.select(Layers, 0).sum_all(), by_hand]);

        let gru = nn::Gru::bidirectional(In, hidden, T, 1, rng).cast::<f64>();
        let cell = gru.first_cell(1);
        let start = cell.initial_state(&x.select(T, 0));
        let by_hand =
            x.unstack(T).iter().rev().fold(start, |state, x| cell.forward(x, &state)).sin().sum_all();
        let first = gru.forward(&x, Mode::eval()).0.select(T, 0).select(Direction, 1);
        assert_same_gradients(&cell, [first.sin().sum_all(), by_hand]);
    }
}

#[test]
fn each_padded_sequence_is_as_it_would_be_alone() {
    let (lstm, x, lengths) = (both_ways(4), input(5, 4), [2, 0, 4, 1, 2]);
    let start = lstm.forward(&x, Mode::eval()).1.detach();
    let all = Tensor::<(B,), i64>::from_vec(B::of(5), lengths.map(|len| len as i64).to_vec()).unwrap();
    let (y, last) = lstm.forward_padded_from(&x, &all, &start, Mode::eval());
    let mut losses = [y.sin().sum_all() + last.cell.sin().sum_all(), zeros(()).cast()];
    for (at, len) in lengths.into_iter().enumerate() {
        let start = LstmState { hidden: start.hidden.select(B, at), cell: start.cell.select(B, at) };
        let (alone, end) = lstm.forward_from(&x.select(B, at).slice(T, ..len), &start, Mode::eval());
        assert_close!(y.select(B, at), alone.pad(T, 0, 4 - len, 0.0));
        assert_close!(last.hidden.select(B, at), end.hidden);
        losses[1] = &losses[1] + alone.sin().sum_all() + end.cell.sin().sum_all();
    }
    assert_eq!(last.cell.select(B, 1).to_vec(), start.cell.select(B, 1).to_vec());
    assert_same_gradients(&lstm, losses);
}

#[test]
fn a_nan_that_the_loss_leaves_out_reaches_no_gradient() {
    let (x, rng) = (input(2, 3), &mut seeded(0));
    let spoiled = x.pad(T, 0, 2, f64::NAN);
    let lstm = nn::Lstm::stacked(In, Out::of(4), T, 2, rng).cast::<f64>();
    assert_same_gradients(
        &lstm,
        [&spoiled, &x].map(|x| lstm.forward(x, Mode::eval()).0.slice(T, ..3).sum_all()),
    );
    let gru = nn::Gru::stacked(In, Out::of(4), T, 2, rng).cast::<f64>();
    assert_same_gradients(
        &gru,
        [&spoiled, &x].map(|x| gru.forward(x, Mode::eval()).0.slice(T, ..3).sum_all()),
    );
}

#[test]
fn derivatives_by_the_input_and_the_state_hold_in_every_mode() -> shapewise::Result<()> {
    let (lstm, x, lengths) = (both_ways(2), input(3, 3), tensor!([B; i64] = [2, 0, 3]));
    let start = lstm.forward(&x, Mode::eval()).1.detach();
    let run = |x: &Tensor![B, T, In; f64], cell: &Tensor![Layers, Direction, B, Out; f64]| {
        let start = LstmState { hidden: cell.clone(), cell: cell.clone() };
        let (y, last) = lstm.forward_padded_from(x, &lengths, &start, Mode::eval());
        (y, last.hidden + last.cell)
    };
    check_gradients(|(x, cell)| run(x, cell), (&x, &start.cell))?;

    let step = x.randn_like(&mut seeded(2));
    let at = |distance: f64| run(&(&x + &step * distance), &start.cell).0;
    let slope = jvp(|x| run(x, &start.cell).0, &x, &step).1;
    assert_close!(slope, (at(1e-6) - at(-1e-6)) / 2e-6, rtol = 1e-5, atol = 1e-8);
    Ok(())
}

#[test]
fn other_axes_pass_through_wherever_they_stand() {
    let (lstm, x, lengths) = (both_ways(4), input(2, 3), tensor!([B; i64] = [1, 3]));
    let (y, last) = lstm.forward_padded(&x, &lengths, Mode::eval());
    let many = x.expand(Agent::of(2)).reorder((B, In, Agent, T));
    let (ys, lasts) = lstm.forward_padded(&many, &lengths, Mode::eval());
    let ys: Tensor![B, Direction, Out, Agent, T; f64] = ys;
    let lasts: LstmState<(Layers, Direction, B, Agent, Out), f64> = lasts;
    assert!(y.as_slice().is_some() && ys.as_slice().is_some());
    assert_close!(ys.select(Agent, 1).reorder((B, T, Direction, Out)), y);
    assert_close!(lasts.cell.select(Agent, 1), last.cell);
}

#[test]
fn generic_axes_need_no_bounds_and_may_be_one() {
    fn encode<N: Axis, Time: Axis, F: Axis>(
        x: &Tensor![N, Time, F],
        lengths: &Tensor![N; i64],
    ) -> Tensor![N, F] {
        let gru = nn::Gru::bidirectional(x.axis(F::AXIS), x.axis(F::AXIS), Time::AXIS, 1, &mut seeded(0));
        let (_, last) = gru.forward_padded_from(x, lengths, &gru.initial_state(x), Mode::eval());
        tensor!(last.sum([Layers, Direction]))
    }
    let code = encode(&input(2, 3).cast(), &tensor!([B; i64] = [0, 3]));
    assert_eq!(code.abs().max(In).iter().map(|size| size > 0.0).collect::<Vec<_>>(), [false, true]);
}

#[test]
fn empty_axes_give_empty_outputs_and_gradients_of_zero() {
    for (batch, steps, hidden) in [(0, 3, 2), (2, 0, 2), (2, 3, 0)] {
        let lstm = both_ways(hidden);
        let (y, last) = lstm.forward(&input(batch, steps), Mode::eval());
        assert_eq!((y.len(B), y.len(T), y.len(Out)), (batch, steps, hidden));
        assert_eq!(last.hidden.to_vec(), vec![0.0; 4 * batch * hidden]);
        let grads = y.sum_all().backward();
        assert!(
            lstm.parameters().iter().all(|w| w
                .flat_gradient::<f64>(&grads)
                .unwrap()
                .iter()
                .all(|x| x == 0.0))
        );
    }
}

#[test]
fn half_precision_is_rounded_once() {
    let (narrow, x) = (both_ways(20).cast::<bf16>(), input(5, 30).cast::<bf16>());
    let (y, last) = narrow.forward(&x, Mode::eval());
    let (wide, end) = narrow.cast::<f32>().forward(&x.cast::<f32>(), Mode::eval());
    assert_eq!((y.to_vec(), last.cell.to_vec()), (wide.cast().to_vec(), end.cell.cast().to_vec()));
    let gradient: Tensor![Gates, In; bf16] = y.sum_all().backward().of(&narrow.first_cell(1).weight_ih());
    assert!(gradient.iter().all(|slope| slope.is_finite() && slope != bf16::ZERO));
}

#[test]
fn dropout_acts_between_layers_and_only_in_training() {
    let (lstm, x, rng) = (both_ways(4).dropout(1.0), input(2, 3), &mut seeded(0));
    let (kept, dropped) = (lstm.forward(&x, Mode::eval()), lstm.forward(&x, Mode::train(rng)));
    assert_close!(kept.0, both_ways(4).forward(&x, Mode::train(rng)).0);
    assert_close!(kept.1.hidden.select(Layers, 0), dropped.1.hidden.select(Layers, 0));
    // The upper layer then sees nothing of the input, and still gives outputs.
    assert_close!(dropped.0.select(B, 0), dropped.0.select(B, 1));
    assert!(dropped.0.iter().all(|output| output != 0.0));
}

#[test]
fn it_is_a_step_of_a_sequential_and_can_be_recomputed() {
    let (lstm, x) = (both_ways(4).dropout(0.5), input(2, 3));
    let y: Tensor![B, T, Direction, Out; f64] =
        nn::Recomputed((lstm.clone(), nn::Tanh)).forward(&x, Mode::train(&mut seeded(0)));
    let plain = lstm.forward(&x, Mode::train(&mut seeded(0))).0.tanh();
    assert_same_gradients(&lstm, [y.sum_all(), plain.sum_all()]);
}

#[test]
fn the_cells_are_the_parameters_under_pytorchs_names() {
    let gru = nn::Gru::bidirectional(In, Out::of(2), T, 2, &mut seeded(0));
    let (all, cell) = (gru.parameters(), gru.later_cell(1, 1));
    assert_eq!(
        names(&all)[..5],
        ["weight_ih_l0", "weight_hh_l0", "bias_ih_l0", "bias_hh_l0", "weight_ih_l0_reverse"]
    );
    assert_eq!(all[12].to_string(), "weight_ih_l1_reverse [Gates=6, Below=4] f32");
    assert!(cell.weight_ih().shares_storage(&all[12].flat::<f32>().unwrap()));
    assert!(cell.weight_hh().shares_storage(&all[13].flat::<f32>().unwrap()));
    assert!(cell.bias_ih().unwrap().shares_storage(&all[14].flat::<f32>().unwrap()));
    assert!(cell.bias_hh().unwrap().shares_storage(&all[15].flat::<f32>().unwrap()));
    assert_eq!(
        (gru.layer_count(), (gru.clone(), cell.clone()).parameter_count()),
        (2, gru.parameter_count())
    );
    assert_eq!(names(&cell.without_bias().parameters()), ["weight_ih", "weight_hh"]);
}

#[test]
fn bad_settings_and_sizes_are_refused_by_name() {
    let (lstm, x, eval) = (both_ways(4), input(2, 3), Mode::eval());
    assert_panics(&["`Gru`", "layers", "not 0"], || nn::Gru::stacked(In, In, T, 0, &mut seeded(0)));
    assert_panics(&["`Lstm`", "`dropout`", "1.5"], || both_ways(4).dropout(1.5));
    assert_panics(&["`first_cell`", "direction 2", "0..2"], || lstm.first_cell(2));
    assert_panics(&["`later_cell`", "layer 0", "1..2"], || lstm.later_cell(0, 0));
    assert_panics(&["`Lstm`", "axis `B` has size 2", "but 3"], || {
        lstm.forward_padded(&x, &tensor!([B; i64] = [1, 1, 1]), eval)
    });
    let shallow =
        nn::Lstm::bidirectional(In, Out::of(4), T, 1, &mut seeded(0)).cast::<f64>().initial_state(&x);
    assert_panics(&["`Lstm`", "[Layers=2, Direction=2, B=2, Out=4], not [Layers=1,"], || {
        lstm.forward_from(&x, &shallow, eval)
    });
    let square = nn::Lstm::new(Out::of(2), Out::of(3), T, &mut seeded(0));
    assert_panics(&["`Lstm`", "`Out` of size 2", "Out=3"], || {
        square.forward(&ones((T::of(1), Out::of(3))), eval)
    });
    let cell = square.first_cell(0);
    let uneven = LstmState { hidden: ones(Out::of(3)), cell: ones(Out::of(2)) };
    assert_panics(&["`LstmCell`", "axis `Out` has size 3", "but 2"], || {
        cell.forward(&ones(Out::of(2)), &uneven)
    });
}

#[test]
fn a_state_is_a_module_of_two_tensors() {
    let state = LstmState { hidden: ones(Out::of(2)), cell: zeros(Out::of(2)) };
    assert_eq!(names(&state.parameters()), ["hidden", "cell"]);
    let mut copy = LstmState { hidden: zeros(Out::of(2)), cell: ones(Out::of(2)) };
    copy.copy_from(&state);
    assert_eq!([copy.hidden.to_vec(), copy.cell.to_vec()], [[1.0; 2], [0.0; 2]]);
}
