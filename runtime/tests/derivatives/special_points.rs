//! Smooth functions at zeros and at equal elements, where a formula may branch although the function has no kink.

use crate::support::*;
use shapewise::prelude::*;

axes! { Row = 2, Col = 2, Both = Row * Col }

type Square = Tensor![Row, Col; f64];

fn near_identity(x: &Square) -> Tensor![Row, Twin<Row>; f64] {
    tensor!(x.dot(x.twin(Row), Col) + x.new_eye([Row, Twin<Row>]))
}

fn rows(x: &Square) -> (Tensor![Col; f64], Tensor![Col; f64]) {
    (x.select(Row, 0), x.select(Row, 1))
}

type Function = fn(&Square) -> Scalar;

const SMOOTH: &[(&str, Function)] = &[
    ("prod", |x| x.prod((Row, Col))),
    ("prod of rows", |x| x.prod(Col).sin().sum(Row)),
    ("prod of three", |x| x.merge((Row, Col), Both).slice_as(Both, ..3, N).prod(N)),
    ("cumprod", |x| x.merge((Row, Col), Both).cumprod(Both).sin().sum(Both)),
    ("products and quotients", |x| (rows(x).0 * rows(x).1 / (rows(x).0 + 1.0)).sum(Col)),
    ("whole powers", |x| tensor!((x.pow(0.0) + x.pow(1.0) + x.pow(2.0) + x.pow(3.0)).sum_all())),
    ("a power by a tensor", |x| tensor!((x.pow(x.full_like(2.0)) + (x + 1.0).pow(x.flip(Row))).sum_all())),
    ("atan2", |x| tensor!((x.atan2(x.flip(Col) + 1.0) + (x + 1.0).atan2(x.flip(Row))).sum_all())),
    ("activations", |x| {
        tensor!((x.softplus() + x.silu() + x.gelu() * x.gelu_tanh() + x.sigmoid()).sum_all())
    }),
    ("huber", |x| rows(x).0.huber(&rows(x).1, 10.0)),
    ("mse", |x| rows(x).0.mse(&rows(x).1)),
    ("bce", |x| rows(x).0.bce_with_logits(&rows(x).1)),
    ("cross entropy", |x| x.cross_entropy(&tensor!([Row; i64] = [0, 1]), Col)),
    ("softmax", |x| tensor!((x.softmax(Col) * x.log_softmax(Row)).sum_all() + x.logsumexp(Col).prod(Row))),
    ("var", |x| tensor!(x.var(Col, 1).sum(Row) * x.sum_all().cos())),
    ("layer norm", |x| x.layer_norm(Col, &rows(x).0, &rows(x).1, 0.5).exp().sum_all()),
    ("rms norm", |x| x.rms_norm(Col, &rows(x).0, 0.5).exp().sum_all()),
    (
        "attention",
        |x| tensor!(x.causal_attention(x.twin(Row), x.twin(Row), Col, Row, Twin<Row>).sin().sum_all()),
    ),
    ("cholesky", |x| near_identity(x).cholesky(Row, Twin::<Row>).unwrap().sum_all()),
    ("solve", |x| tensor!(near_identity(x).solve(x, Row, Twin<Row>).unwrap().sin().sum_all())),
];

#[test]
fn second_and_third_derivatives_match_finite_differences() {
    let square = |at: &[f64]| Square::from_vec((Row, Col), at.to_vec()).unwrap();
    let (direction, mut wrong) = (square(&[0.5, -1.0, 0.25, 0.75]), Vec::new());
    for &(name, f) in SMOOTH {
        let slopes = |x: &Square| {
            let x = x.clone().requires_grad();
            f(&x).backward().of(&x).to_vec()
        };
        let curvature = |x: &Square| -> Tensor![Row, Col, Twin<Row>, Twin<Col>; f64] { hessian(f, x) };
        for at in [[0.0; 4], [1.0; 4], [0.0, 2.0, 3.0, 0.5], [0.0, 0.0, 2.0, 3.0], [0.5, 0.0, 0.5, 0.0]] {
            let x = square(&at);
            let (second, third) = jvp(curvature, &x, &direction);
            let expected = (0..4).flat_map(|i| differences(|x| slopes(&square(x))[i], &at));
            let [before, after] = [-STEP, STEP].map(|step| curvature(&(&direction * step + &x)));
            let changes = (after - before) / (2.0 * STEP);
            let mut pairs = second.iter().zip(expected).chain(third.iter().zip(changes.iter()));
            if !pairs.all(|(found, expected)| (found - expected).abs() <= 1e-6 * (1.0 + expected.abs())) {
                wrong.push((name, at));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:?}");
}

#[test]
fn a_row_of_zeros_keeps_its_third_derivative_beside_one_that_must_be_scaled() {
    // With `eps` at 1, the first element of `[t, -t]` becomes `t / sqrt(1 + t^2)`, which is about `t - t^3 / 2`.
    let t = scalar(0.0).requires_grad();
    let x = tensor!(([Row, Col; f64] = [[1.0, -1.0], [0.0, 0.0]]) * t + ([Row, Col; f64] = [[0.0, 0.0], [1e200, 0.0]]));
    let y = x.standardize(Col, 1.0).select(Row, 0).select(Col, 0);
    assert_near(&y.grad(&t).grad(&t).grad(&t), [-3.0], EXACT);
}
