//! Every way to take a derivative, inside every other.

use crate::support::*;
use shapewise::prelude::*;
use std::sync::Arc;

axes! { In, Out }

type Function = Arc<dyn Fn(&Scalar) -> Scalar + Send + Sync>;
type Way = fn(Function, &Scalar) -> Scalar;

fn by_grad(f: Function, x: &Scalar) -> Scalar {
    enable_grad(|| {
        let x = if x.is_tracked() { x.clone() } else { x.clone().requires_grad() };
        f(&x).grad(&x)
    })
}

const WAYS: [Way; 7] = [
    by_grad,
    |f, x| jvp(&*f, x, &scalar(1.0)).1,
    |f, x| vjp(&*f, x, &scalar(1.0)).1,
    |f, x| jacobian(|x| f(x).expand(N::of(2)), x).mean(N),
    |f, x| by_grad(Arc::new(move |x| recomputed(f.clone(), x)), x),
    |f, x| jvp(|x| recomputed(f, x), x, &scalar(1.0)).1,
    |f, x| recompute(x, move |x| by_grad(f.clone(), x)),
];

fn recomputed(f: Function, x: &Scalar) -> Scalar {
    recompute(x, move |x| f(x))
}

fn derivative(f: &Function, way: Way) -> Function {
    let f = f.clone();
    Arc::new(move |x| way(f.clone(), x))
}

#[test]
fn all_orders_up_to_the_third_agree_with_a_closed_form() {
    let (x, w) = (0.7f64, scalar(1.5).requires_grad());
    let rate = w.clone();
    let f: Function = Arc::new(move |x| (x * &rate).exp());
    // The `n`th derivative is `w^n exp(w x)`.
    let check = |f: &Function, n: i32, ways: &[usize]| {
        let expected = 1.5f64.powi(n) * (1.5 * x).exp();
        let y = f(&scalar(x));
        let found = [
            y.item(),
            no_grad(|| f(&scalar(x))).item(),
            no_grad(|| y.grad(&w)).item(),
            y.backward().of(&w).item(),
        ];
        let by_w = expected * (f64::from(n) / 1.5 + x);
        let is_near =
            found.iter().zip([expected, expected, by_w, by_w]).all(|(a, b)| (a / b - 1.0).abs() < EXACT);
        assert!(is_near, "the ways {ways:?} give {found:?}, not {expected} and {by_w}");
    };
    for (i, first) in WAYS.map(|way| derivative(&f, way)).iter().enumerate() {
        check(first, 1, &[i]);
        for (j, second) in WAYS.map(|way| derivative(first, way)).iter().enumerate() {
            check(second, 2, &[i, j]);
            for (k, third) in WAYS.map(|way| derivative(second, way)).iter().enumerate() {
                check(third, 3, &[i, j, k]);
            }
        }
    }
}

#[test]
fn an_inner_derivative_does_not_move_the_outer_input() {
    // The slope of `x * (d/dy (x + y))` is 1. To confuse the two inputs gives 2.
    for (outer, inner) in WAYS.iter().flat_map(|outer| WAYS.map(|inner| (outer, inner))) {
        let f = move |x: &Scalar| {
            let captured = x.clone();
            x * inner(Arc::new(move |y| y + &captured), &scalar(1.0))
        };
        assert_eq!(outer(Arc::new(f), &scalar(1.0)).item(), 1.0);
    }
}

#[test]
fn a_jacobian_of_a_jacobian_has_three_axes() {
    for (ins, outs) in [(2, 3), (3, 2), (2, 2)] {
        let (w, x) = (noise(zeros((Out::of(outs), In::of(ins))), 0), noise(zeros(In::of(ins)), 1));
        let first =
            |x: &Tensor![In; f64]| -> Tensor![Out, In; f64] { jacobian(|x| tensor!(w.dot(x, In).exp()), x) };
        let found: Tensor![Out, Twin<In>, In; f64] = jacobian(|x| first(x).twin(In), &x);
        let (w, x) = (w.to_vec(), x.to_vec());
        let expected = (0..outs * ins * ins).map(|at| {
            let row = &w[at / (ins * ins) * ins..][..ins];
            row.iter().zip(&x).map(|(w, x)| w * x).sum::<f64>().exp() * row[at / ins % ins] * row[at % ins]
        });
        assert_near(&found, expected, EXACT);
    }
}

#[test]
fn a_hessian_can_be_differentiated() {
    let f = |x: &Vector| x.prod(N).square();
    let x = vector(&[2.0, 3.0]).requires_grad();
    // The diagonal is `2 y^2` and `2 x^2`, and the rest is `4 x y`.
    let curvature: Tensor![N, Twin<N>; f64] = hessian(f, &x);
    assert_near(&curvature, [18.0, 24.0, 24.0, 8.0], EXACT);
    assert_near(&curvature.trace(N, Twin::<N>).grad(&x), [8.0, 12.0], EXACT);
    let rate: Tensor![N, Twin<N>; f64] = jvp(|x| hessian(f, x), &x, &vector(&[1.0, 0.0])).1;
    assert_near(&rate, [0.0, 12.0, 12.0, 8.0], EXACT);
    assert_near(&jvp(|x| f(x).grad(x), &x, &vector(&[1.0, -1.0])).1, [-6.0, 16.0], EXACT);
}
