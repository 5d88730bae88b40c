//! `jacobian`, `jacobian_each` and `hessian`.

use crate::support::*;
use shapewise::prelude::*;

axes! { B, In, Out, Row, Col }

fn of_a_layer<E: Float>([batch, ins, outs]: [usize; 3], tolerance: f64) {
    let (w, x) =
        (noise(zeros((Out::of(outs), In::of(ins))), 0), noise(zeros((B::of(batch), In::of(ins))), 1));
    let (weights, inputs) = (w.to_vec(), x.to_vec());
    let expected = Vec::from_iter((0..batch * outs * ins).map(|at| {
        let (b, o, i) = (at / (outs * ins), at / ins % outs, at % ins);
        let sum: f64 = (0..ins).map(|i| weights[o * ins + i] * inputs[b * ins + i]).sum();
        sum.cos() * weights[o * ins + i]
    }));
    let (w, x) = (w.cast::<E>(), x.cast::<E>());

    let each: Tensor![B, Out, In; E] = jacobian_each(|x| tensor!(x.dot(w, In).sin()), &x, B);
    assert_eq!(each.sizes(), [batch, outs, ins]);
    assert_near(&each, expected.clone(), tolerance);
    let batch_last: Tensor![B, Out, In; E] =
        jacobian_each(|x| tensor!([Out, B] = w.dot(x, In).sin()), &x.reorder((In, B)), B);
    assert_near(&batch_last, expected.clone(), tolerance);
    for b in 0..batch {
        let one: Tensor![Out, In; E] = jacobian(|x| tensor!(w.dot(x, In).sin()), &x.select(B, b));
        assert_near(&one, expected[b * outs * ins..][..outs * ins].to_vec(), tolerance);
    }
}

#[test]
fn tall_wide_square_and_empty_ones_match_a_closed_form() {
    for sizes in [[4, 2, 3], [4, 3, 2], [3, 3, 3], [1, 1, 1], [0, 2, 3], [2, 0, 3], [2, 3, 0]] {
        of_a_layer::<f64>(sizes, EXACT);
        of_a_layer::<f32>(sizes, 1e-6);
        of_a_layer::<f16>(sizes, 4e-3);
        of_a_layer::<bf16>(sizes, 3e-2);
    }
}

#[test]
fn several_axes_on_each_side_keep_their_order() {
    for [rows, cols, outs] in [[2, 3, 4], [2, 2, 2], [4, 3, 2]] {
        let shape = (Row::of(rows), Col::of(cols));
        let (x, w) = (noise(zeros(shape), 0), noise(zeros((Out::of(outs), shape.0)), 1));
        let f = |x: &Tensor![Row, Col; f64]| tensor!([Twin<Col>, Out] = w.dot(x.cumsum(Col), Row).tanh().twin(Col));
        let found: Tensor![Twin<Col>, Out, Row, Col; f64] = jacobian(f, &x);
        let element = |at: usize, x: &[f64]| f(&Tensor::from_vec(shape, x.to_vec()).unwrap()).to_vec()[at];
        assert_near(
            &found,
            (0..cols * outs).flat_map(|at| differences(|x| element(at, x), &x.to_vec())),
            ROUGH,
        );
    }
}

#[test]
fn either_side_may_be_a_scalar() {
    let x = vector(&[1.0, 2.0]);
    assert_eq!(jacobian(|x| x.square().sum(N), &x).to_vec(), [2.0, 4.0]);
    assert_eq!(jacobian(|t| &x * t.square(), &scalar(3.0)).to_vec(), [6.0, 12.0]);
    assert_eq!(jacobian(|t| t.square(), &scalar(3.0)).item(), 6.0);
    assert_eq!(jacobian_each(|x| x.pow(3.0), &x, N).to_vec(), [3.0, 12.0]);
    assert_eq!(hessian(|t| t.pow(3.0), &scalar(2.0)).item(), 12.0);
}

#[test]
fn half_precision_tells_thousands_of_positions_apart() {
    let x = zeros(N::of(300)).cast::<bf16>();
    let found: Tensor![Twin<N>, N; bf16] = jacobian(|x| x.twin(N), &x);
    assert_near(&found, (0..300 * 300).map(|at| f64::from(at / 300 == at % 300)), 0.0);
}

#[test]
fn the_function_runs_once() {
    let (norm, rng) = (nn::BatchNorm::new(In::of(1)), &mut seeded(0));
    let x = tensor!([B, In] = [[10.0], [30.0]]);
    let _: Tensor![Twin<B>, B, In] = jacobian(|x| norm.forward(x, Mode::train(rng)).sum(In).twin(B), &x);
    assert_near(&norm.running_mean(), [2.0], 1e-6);
}

#[test]
fn a_jacobian_trains_what_the_function_captures() {
    for (ins, outs) in [(2, 3), (3, 2)] {
        let w = noise(zeros((Out::of(outs), In::of(ins))), 0).requires_grad();
        let x = noise(zeros((B::of(4), In::of(ins))), 1);
        let run = || -> Tensor![B, Out, In; f64] { jacobian_each(|x| tensor!(x.dot(w, In)), &x, B) };
        assert_near(&run().square().sum_all().backward().of(&w), w.iter().map(|w| 8.0 * w), EXACT);
        assert!(!no_grad(run).is_tracked());
        assert_near(&no_grad(run), w.to_vec().repeat(4), EXACT);
    }
}

#[test]
fn the_hessian_of_logsumexp_is_the_covariance_of_its_softmax() {
    for (rows, cols) in [(2, 3), (2, 2), (0, 2)] {
        let x = noise(zeros((Row::of(rows), Col::of(cols))), 0);
        let total: f64 = x.iter().map(f64::exp).sum();
        let (p, n) = (Vec::from_iter(x.iter().map(|x| x.exp() / total)), rows * cols);
        let found: Tensor![Row, Col, Twin<Row>, Twin<Col>; f64] = hessian(|x| x.logsumexp((Row, Col)), &x);
        assert_eq!(found.sizes(), [rows, cols, rows, cols]);
        assert_near(
            &found,
            (0..n * n).map(|at| p[at / n] * (f64::from(at / n == at % n) - p[at % n])),
            EXACT,
        );
        assert!(!found.is_tracked());
    }
}

#[test]
fn flat_functions_have_derivatives_of_zero() {
    let (x, w) = (vector(&[1.0, 2.0]), scalar(3.0).requires_grad());
    let flat: [&dyn Fn(&Vector) -> Scalar; 3] = [&|x| x.sum(N) * &w, &|_| w.square(), &|_| scalar(1.0)];
    for f in flat {
        assert_eq!(hessian(f, &x).to_vec(), [0.0; 4]);
    }
    assert_eq!(jacobian(flat[1], &x).to_vec(), [0.0; 2]);
    assert_eq!(jacobian_each(|_| x.clone(), &x, N).to_vec(), [0.0; 2]);
}

#[test]
fn any_two_samples_of_a_small_batch_are_caught_mixing() {
    for count in [2, 3, 4, 5, 7, 11, 20] {
        let x = vector(&vec![1.0; count]);
        for (to, from) in (0..count * count).map(|at| (at / count, at % count)).filter(|(a, b)| a != b) {
            let leak = |x: &Vector| {
                let mut y = x.clone();
                y.view_mut().select(N, to).assign(&x.select(N, from));
                y
            };
            assert_panics(&["mixes the samples along `N`"], || jacobian_each(leak, &x, N));
        }
    }
}

#[test]
fn rolls_mirrors_and_means_of_any_batch_are_caught() {
    for count in 2..=64 {
        let x = vector(&vec![1.0; count]);
        let refuses = |f: &dyn Fn(&Vector) -> Vector| assert_panics(&["mixes"], || jacobian_each(f, &x, N));
        (1..count).for_each(|shift| refuses(&|x| x.roll(N, shift as isize)));
        refuses(&|x| x.flip(N));
        refuses(&|x| x - x.mean(N));
        assert_eq!(jacobian_each(|x| x.flip(N).square().flip(N), &x, N).to_vec(), vec![2.0; count]);
    }
}

#[test]
fn a_sample_that_is_not_finite_spoils_no_other() {
    let slopes = jacobian_each(|x| x.sqrt(), &vector(&[4.0, 0.0, -1.0, 1.0]), N).to_vec();
    assert_eq!([slopes[0], slopes[1], slopes[3]], [0.25, f64::INFINITY, 0.5]);
    assert!(slopes[2].is_nan());
}
