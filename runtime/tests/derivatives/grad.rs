//! `grad`, `enable_grad` and `Gradients::set`.

use crate::support::*;
use shapewise::prelude::*;

axes! { Row, Col, Hidden, T, S, Dh }

#[test]
fn a_tuple_gets_a_gradient_of_each_type() {
    for (rows, cols) in [(2, 3), (3, 3), (0, 3), (2, 0)] {
        let m = noise(zeros((Row::of(rows), Col::of(cols))), 0).requires_grad();
        let u = noise(zeros(Row::of(rows)), 1).cast::<f32>().requires_grad();
        let v = noise(zeros(Col::of(cols)), 2).requires_grad();
        let y = tensor!(m.dot(v, Col).dot(u.cast::<f64>(), Row));
        let (by_m, (by_u, by_v), by_m_again) = y.grad((&m, (&u, &v), &m));
        let by_u: Tensor![Row] = by_u;

        let (m, u, v) = (m.to_vec(), u.cast::<f64>().to_vec(), v.to_vec());
        assert_eq!(by_m.sizes(), [rows, cols]);
        assert_near(&by_m, (0..rows * cols).map(|at| u[at / cols] * v[at % cols]), EXACT);
        assert_near(&by_u, (0..rows).map(|r| (0..cols).map(|c| m[r * cols + c] * v[c]).sum()), 1e-6);
        assert_near(&by_v, (0..cols).map(|c| (0..rows).map(|r| m[r * cols + c] * u[r]).sum()), EXACT);
        assert_eq!(by_m_again.to_vec(), by_m.to_vec());
    }
}

#[test]
fn a_view_counts_only_its_own_uses() {
    let x = tensor!([Row, Col; f64] = [[1.0, 2.0], [3.0, 4.0]]).requires_grad();
    let (turned, row) = (x.reorder((Col, Row)), x.select(Row, 1));
    let repeated: Tensor![Hidden, Col; f64] = row.expand(Hidden::of(2));
    let y = turned.square().sum_all() + repeated.pow(3.0).sum_all();
    let (by_x, by_turned, by_row, by_repeated) = y.grad((&x, &turned, &row, &repeated));
    assert_eq!(by_turned.to_vec(), [2.0, 6.0, 4.0, 8.0]);
    assert_eq!(by_repeated.to_vec(), [27.0, 48.0, 27.0, 48.0]);
    assert_eq!(by_row.to_vec(), [54.0, 96.0]);
    assert_eq!(by_x.to_vec(), [2.0, 4.0, 60.0, 104.0]);
    assert_eq!(y.grad(&y).item(), 1.0);
}

fn three_orders<E: Float>(tolerance: f64) {
    let at = [-0.75, 0.25, 1.5];
    let x = vector(&at).cast::<E>().requires_grad();
    let mut y = x.sin() * &x;
    let orders: [fn(f64) -> f64; 3] =
        [|x| x.sin() + x * x.cos(), |x| 2.0 * x.cos() - x * x.sin(), |x| -3.0 * x.sin() - x * x.cos()];
    for order in orders {
        y = y.sum(N).grad(&x);
        assert_near(&y, at.map(order), tolerance);
    }
}

#[test]
fn every_float_type_has_three_orders() {
    three_orders::<f64>(EXACT);
    three_orders::<f32>(1e-6);
    three_orders::<f16>(2e-3);
    three_orders::<bf16>(2e-2);
}

#[test]
fn many_shares_of_half_precision_do_not_stall() {
    let x = scalar(1.0).cast::<bf16>().requires_grad();
    let y = stack((0..1024).map(|_| x.square()), N).sum(N);
    let slope = y.grad(&x);
    assert_near(&slope, [2048.0], 0.0);
    assert_near(&slope.grad(&x), [2048.0], 0.0);
}

#[test]
fn orders_beyond_a_polynomials_degree_are_zero() {
    let x = scalar(2.0).requires_grad();
    let orders = std::iter::successors(Some(&x * &x * &x), |y| Some(y.grad(&x)));
    assert_eq!(Vec::from_iter(orders.take(6).map(|y| y.item())), [8.0, 12.0, 12.0, 6.0, 0.0, 0.0]);
    assert_eq!(x.round().grad(&x).grad(&x).item(), 0.0);
}

#[test]
fn the_graph_stays_whole_until_backward() {
    let x = scalar(0.5).requires_grad();
    let y = x.exp().square();
    for _ in 0..2 {
        assert_near(&y.grad(&x), [2.0 * 1f64.exp()], EXACT);
    }
    let gradient = (y.grad(&x) + &y).backward().of(&x);
    assert_near(&gradient, [6.0 * 1f64.exp()], EXACT);
    assert!(!gradient.is_tracked());
}

#[test]
fn a_graph_that_was_freed_before_the_input_does_not_matter() {
    let h = scalar(3.0).requires_grad().square();
    drop(h.backward());
    assert_eq!(h.square().grad(&h).item(), 18.0);
}

#[test]
fn recording_can_be_switched_to_any_depth() {
    let x = scalar(3.0).requires_grad();
    let y = x.pow(3.0);
    let constant = no_grad(|| y.grad(&x));
    assert_eq!((constant.item(), constant.is_tracked()), (27.0, false));
    no_grad(|| {
        let curvature = enable_grad(|| {
            assert!(!no_grad(|| x.square()).is_tracked());
            x.pow(3.0).grad(&x).grad(&x)
        });
        assert_eq!((curvature.item(), curvature.is_tracked()), (18.0, true));
        assert_panics(&["inside"], || enable_grad(|| panic!("inside")));
        assert!(!x.square().is_tracked());
    });
    assert!(x.square().is_tracked());
}

#[test]
fn steps_of_descent_can_be_differentiated_by_their_rate() {
    let (start, rate) = (scalar(2.0).requires_grad(), scalar(0.25).requires_grad());
    let end = (0..3).fold(start.clone(), |w, _| &w - (w.square() * 0.5).grad(&w) * &rate);
    let gradients = end.backward();
    assert_near(&gradients.of(&start), [0.75f64.powi(3)], EXACT);
    assert_near(&gradients.of(&rate), [-6.0 * 0.75f64.powi(2)], EXACT);
}

#[test]
fn a_parameter_is_found_after_it_has_been_updated() {
    let (mut w, mut optimizer) = (scalar(4.0).requires_grad(), optim::Sgd::new(0.25));
    let first = w.clone();
    for expected in [8.0, 4.0, 2.0] {
        let y = w.square();
        assert_eq!([y.grad(&w).item(), y.grad(&first).item()], [expected; 2]);
        let gradients = y.backward();
        optimizer.step(&mut w, &gradients);
    }
}

#[test]
fn a_penalty_on_a_gradient_of_zero_is_finite() {
    let (x, w) = (vector(&[-1.0, -2.0]).requires_grad(), vector(&[1.0, 3.0]).requires_grad());
    let slope = (&x * &w).relu().sum(N).grad(&x);
    assert_eq!((slope.norm(N) - 1.0).square().backward().of(&w).to_vec(), [0.0; 2]);
}

#[test]
fn what_attention_hides_reaches_no_derivative() {
    let visible = tensor!([T, S; bool] = [[true, true, false], [false, false, false]]);
    let derivatives = |padding: f64| {
        let q = noise(zeros((T::of(2), Dh::of(4))), 0).requires_grad();
        let mut k = noise(zeros((S::of(3), Dh::of(4))), 1);
        k.view_mut().select(S, 2).fill(padding);
        let k = k.requires_grad();
        let loss =
            |q: &Tensor![T, Dh; f64]| tensor!(q.masked_attention(k, k, Dh, S, visible).square().sum_all());
        let (by_q, by_k) = loss(&q).grad((&q, &k));
        assert_near(&by_q, loss(&q).backward().of(&q).iter(), EXACT);
        let second = (by_q.square().sum_all() + by_k.square().sum_all()).backward();
        let rate = jvp(loss, &q, &q.ones_like()).1;
        [by_k.to_vec(), second.of(&q).to_vec(), second.of(&k).to_vec(), rate.to_vec()].concat()
    };
    let expected = derivatives(0.0);
    for padding in [f64::NAN, f64::INFINITY, f64::MAX] {
        assert_near(&vector(&derivatives(padding)), expected.clone(), EXACT);
    }
}

#[test]
fn attention_over_an_empty_axis_has_derivatives_of_zero() {
    for (queries, keys, width) in [(0, 2, 2), (2, 0, 2), (2, 2, 0)] {
        let q = ones((T::of(queries), Dh::of(width))).requires_grad();
        let k = ones((S::of(keys), Dh::of(width))).requires_grad();
        let loss = |q: &Tensor![T, Dh]| tensor!(q.attention(k, k, Dh, S).square().sum_all());
        let (by_q, by_k) = loss(&q).grad((&q, &k));
        let second = (by_q.sum_all() + by_k.sum_all()).backward();
        assert_eq!(second.of(&q).to_vec(), vec![0.0; queries * width]);
        assert_eq!(second.of(&k).to_vec(), vec![0.0; keys * width]);
        assert_eq!(jvp(loss, &q, &q).1.item(), 0.0);
    }
}

#[test]
fn an_optimizer_takes_the_gradients_that_were_set() {
    let mut model = (vector(&[1.0, 2.0]).requires_grad(), vector(&[5.0, 5.0]).requires_grad());
    let mut gradients = model.0.square().sum(N).backward();
    // One is in a graph, and the other is a view in which both positions are one element.
    let (tracked, repeated) = (&model.0 * 0.0 + vector(&[0.0, 8.0]), scalar(3.0).expand(N::of(2)));
    gradients.set(&model.0, &tracked);
    gradients.set(&model.1, &repeated);
    assert!(!gradients.of(&model.0).is_tracked());
    gradients.accumulate(model.1.select(N, 1).backward());
    gradients.scale(0.5);
    assert_eq!(gradients.norm(), 89f64.sqrt() / 2.0);
    optim::Sgd::new(1.0).step(&mut model, &gradients);
    assert_eq!((model.0.to_vec(), model.1.to_vec()), (vec![1.0, -2.0], vec![3.5, 3.0]));
    assert_eq!((tracked.to_vec(), repeated.to_vec()), (vec![0.0, 8.0], vec![3.0, 3.0]));
}

#[test]
fn a_gradient_of_half_precision_can_be_set_between_sums() {
    let w = vector(&[1.0]).cast::<f16>().requires_grad();
    let pass = || w.square().sum(N).backward();
    let mut gradients = pass();
    gradients.accumulate(pass());
    gradients.set(&w, &-gradients.of(&w));
    gradients.accumulate(pass());
    assert_near(&gradients.of(&w), [-2.0], 0.0);
}
