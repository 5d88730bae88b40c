//! Graphs that several threads use.

use crate::support::*;
use shapewise::prelude::*;
use std::sync::Barrier;
use std::thread;

fn on_four_threads(work: impl Fn(f64) + Sync) {
    let start = Barrier::new(4);
    thread::scope(|scope| {
        for number in [1.0, 2.0, 3.0, 4.0] {
            let (work, start) = (&work, &start);
            scope.spawn(move || {
                start.wait();
                (0..50).for_each(|_| work(number));
            });
        }
    });
}

#[test]
fn threads_take_gradients_of_one_graph_at_once() {
    let (x, mut rng) = (vector(&[1.0; 8]).requires_grad(), seeded(0));
    let factors = x.randn_like(&mut seeded(0)).to_vec();
    let y = recompute(&x, move |x| x.square().map_gradient(|grad| grad) * x.randn_like(&mut rng)).sum(N);
    on_four_threads(|scale| {
        let curvature = (&y * scale).grad(&x).sum(N).grad(&x);
        assert_near(&curvature, factors.iter().map(|factor| 2.0 * scale * factor), EXACT);
    });
}

#[test]
fn threads_that_share_a_weight_keep_their_own_draws_and_switches() {
    let w = scalar(2.0).requires_grad();
    on_four_threads(|number| {
        let (weight, mut rng) = (w.clone(), seeded(number as u64));
        let y = recompute(&scalar(number), move |x| x * &weight * x.randn_like(&mut rng));
        assert_near(&y.backward().of(&w), [y.item() / 2.0], EXACT);
        let curvature = no_grad(|| hessian(|x| x.pow(3.0) * &w, &scalar(number)));
        assert_eq!((curvature.item(), curvature.is_tracked()), (12.0 * number, false));
    });
}

#[test]
fn a_function_may_hand_its_work_to_other_threads() {
    let f = |x: &Scalar| thread::scope(|scope| scope.spawn(|| x.square()).join().unwrap() * x);
    let x = scalar(2.0).requires_grad();
    assert_eq!(no_grad(|| jvp(f, &x, &x)).1.item(), 24.0);
    assert_eq!(hessian(f, &x).item(), 12.0);
    assert_eq!(recompute(&x, f).backward().of(&x).item(), 12.0);
}
