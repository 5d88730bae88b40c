//! `with_gradient`, `with_vjp` and `map_gradient`.

use crate::support::*;
use shapewise::prelude::*;
use std::sync::mpsc;

axes! { Out = 3 }

/// `x^2 y`, from numbers that are in no graph.
fn product(x: &Vector, y: &Scalar) -> Vector {
    let result = vector(&Vec::from_iter(x.iter().map(|x| x * x * y.item())));
    let (a, b) = (x.clone(), y.clone());
    result.with_vjp((x, y), move |grad| (&grad * &a * &b * 2.0, (grad * a.square()).sum(N)))
}

#[test]
fn every_derivative_follows_from_one_rule() {
    let (x, y) = (vector(&[1.0, 2.0]).requires_grad(), scalar(3.0).requires_grad());
    let (by_x, by_y) = product(&x, &y).sum(N).grad((&x, &y));
    assert_eq!((by_x.to_vec(), by_y.item()), (vec![6.0, 12.0], 5.0));
    assert_eq!(by_y.backward().of(&x).to_vec(), [2.0, 4.0]);

    let rate = jvp(|(x, y)| product(x, y), (&x, &y), (&vector(&[1.0, -1.0]), &scalar(10.0))).1;
    assert_eq!(rate.to_vec(), [16.0, 28.0]);
    assert_eq!(rate.sum(N).grad(&x).to_vec(), [26.0, 34.0]);
    assert_eq!(jacobian(|y| product(&x, y), &y).to_vec(), [1.0, 4.0]);
    assert_eq!(hessian(|x| product(x, &y).square().sum(N), &x).to_vec(), [108.0, 0.0, 0.0, 432.0]);
}

#[test]
fn one_tensor_may_be_several_inputs() {
    let sum = |x: &Scalar| (x * 5.0).with_vjp((x, x), |grad| (&grad * 2.0, grad * 3.0));
    let x = scalar(1.0).requires_grad();
    assert_eq!([sum(&x).grad(&x).item(), jvp(sum, &x, &x).1.item()], [5.0; 2]);
}

#[test]
fn a_rule_that_runs_once_serves_any_single_pass() {
    let rounded = |x: &Scalar| {
        let slope = scalar(2.0);
        x.round().with_gradient(x, move |grad| slope * grad)
    };
    let (x, one) = (scalar(0.7).requires_grad(), scalar(1.0));
    let slopes = [rounded(&x).grad(&x), jvp(rounded, &x, &one).1, vjp(rounded, &x, &one).1];
    assert_eq!(slopes.map(|slope| slope.item()), [2.0; 3]);
    // Each call makes the rule anew.
    let y = recompute(&x, rounded);
    assert_eq!([y.grad(&x).item(), y.backward().of(&x).item()], [2.0; 2]);
}

#[test]
fn a_rule_outside_the_graph_gives_first_derivatives() {
    let tripled = |x: &Scalar| {
        let y: Tensor![Out; f64] = (x * 3.0).expand(Out);
        y.with_vjp(x, |grad| scalar(3.0 * grad.iter().sum::<f64>()))
    };
    let x = scalar(1.0).requires_grad();
    assert_eq!(tripled(&x).sum(Out).grad(&x).item(), 9.0);
    // With one input and three results, a Jacobian would otherwise go forwards.
    assert_eq!(jacobian(tripled, &x).to_vec(), [3.0; 3]);
    assert_eq!(jacobian(|x| recompute(x, tripled), &x).to_vec(), [3.0; 3]);
}

#[test]
fn a_hook_sees_the_whole_gradient_of_its_result_once() {
    let (x, (sender, seen)) = (vector(&[1.0, 2.0]).requires_grad(), mpsc::channel());
    let hooked = x.map_gradient(move |grad| {
        sender.send(grad.to_vec()).unwrap();
        -grad
    });
    let y = hooked.square().sum(N) + hooked.select(N, 0) + (&x * 10.0).sum(N);
    assert_eq!(y.grad(&hooked).to_vec(), [3.0, 4.0]);
    assert_eq!(seen.try_iter().count(), 0);
    assert_eq!([y.grad(&x).to_vec(), y.backward().of(&x).to_vec()], [[7.0, 6.0]; 2]);
    assert_eq!(Vec::from_iter(seen.try_iter()), [[3.0, 4.0]; 2]);
}

#[test]
fn hooks_run_backwards_and_only_in_backward_passes() {
    let f = |x: &Scalar| x.map_gradient(|grad| grad + 1.0).map_gradient(|grad| grad * 10.0) * 2.0;
    let (x, one) = (scalar(1.0).requires_grad(), scalar(1.0));
    assert_eq!([f(&x).backward().of(&x).item(), vjp(f, &x, &one).1.item()], [21.0; 2]);
    assert_eq!(jacobian(|x| f(x).expand(Out), &x).to_vec(), [21.0; 3]);
    assert_eq!(recompute(&x, f).backward().of(&x).item(), 21.0);
    assert_eq!(jvp(f, &x, &one).1.item(), 2.0);
    assert!(!no_grad(|| f(&x)).is_tracked());
}

#[test]
fn a_hook_may_write_to_its_argument_in_any_type() {
    let x = vector(&[1.0, 2.0]).cast::<f16>().requires_grad();
    let hooked = x.map_gradient(|mut grad| {
        grad.view_mut().select(N, 0).fill(0.0);
        grad
    });
    // The sum hands one and the same gradient to both of its terms.
    let y = (hooked + &x).sum(N);
    assert_near(&y.grad(&x), [1.0, 2.0], 0.0);
    assert_near(&y.backward().of(&x), [1.0, 2.0], 0.0);
}

#[test]
fn a_rule_may_run_passes_of_its_own() {
    let x = scalar(2.0).requires_grad();
    let input = x.clone();
    let cube = scalar(8.0).with_vjp(&x, move |grad| vjp(|x| x.pow(3.0), &input, &grad).1);
    assert_eq!([cube.grad(&x).grad(&x).item(), cube.backward().of(&x).item()], [12.0; 2]);

    let input = x.detach().requires_grad();
    let cube = scalar(8.0)
        .with_gradient(&x, move |grad| enable_grad(|| input.pow(3.0) * grad).backward().of(&input));
    assert_eq!(cube.backward().of(&x).item(), 12.0);
}

#[test]
fn a_chain_of_rules_that_hold_their_inputs_may_be_deeper_than_the_stack() {
    let x = scalar(1.0).requires_grad();
    let steps: [fn(&Scalar) -> Scalar; 2] = [
        |y| {
            let input = y.clone();
            y.with_vjp(y, move |grad| grad * &input)
        },
        |y| {
            let input = y.clone();
            recompute(&scalar(1.0), move |one| one * &input)
        },
    ];
    for step in steps {
        let y = (0..20_000).fold(x.clone(), |y, _| step(&y));
        assert_eq!(no_grad(|| y.grad(&x)).item(), 1.0);
    }
}
