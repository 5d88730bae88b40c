//! The ways that only large or special operands take, which the fixtures are too small to reach, against plain loops.

use crate::DEVICE;
use shapewise::prelude::*;

axes! { Row, Column }

fn matrix(rows: usize, columns: usize, values: &[f64]) -> Tensor![Row, Column; f64] {
    Tensor::from_slice((Row::of(rows), Column::of(columns)), values).unwrap().to(&*DEVICE)
}

fn waves(count: usize) -> Vec<f64> {
    (0..count).map(|at| (3.0 * (at as f64 * 0.7).sin() * 16.0).round() / 16.0).collect()
}

#[track_caller]
fn assert_near<S: Shape, E: Float>(found: &Tensor<S, E>, expected: &[f64], tolerance: f64) {
    let found = found.detach().cast::<f64>().to_vec();
    assert_eq!(found.len(), expected.len());
    for (at, (&found, &expected)) in found.iter().zip(expected).enumerate() {
        let is_near = (found - expected).abs() <= tolerance * expected.abs() && expected.is_finite();
        let is_same = found == expected || (found.is_nan() && expected.is_nan());
        assert!(is_near || is_same, "element {at} is {found:e}, not {expected:e}");
    }
}

#[test]
fn cross_entropy_of_many_logits() {
    const ROWS: usize = 40;
    const CLASSES: usize = 130;
    fn check<E: Float>(values: &[f64], turned: bool, tolerance: f64) {
        let labels = Vec::from_iter((0..ROWS).map(|row| (row * 17 % CLASSES) as i64));
        // The last row does not count, and so has no gradient whatever it holds.
        let weights = Vec::from_iter((0..ROWS).map(|row| (ROWS - 1 - row) as f64 / 8.0));
        let (mut losses, mut gradient) = (Vec::new(), Vec::new());
        for ((row, &label), weight) in values.chunks(CLASSES).zip(&labels).zip(&weights) {
            let peak = row.iter().copied().fold(f64::MIN, f64::max);
            let total: f64 = row.iter().map(|x| (x - peak).exp()).sum();
            losses.push(total.ln() - (row[label as usize] - peak));
            let slope = |(at, x): (i64, &f64)| (x - peak).exp() / total - f64::from(at == label);
            gradient.extend((0..).zip(row).map(|it| if *weight == 0.0 { 0.0 } else { weight * slope(it) }));
        }

        let x = matrix(ROWS, CLASSES, values).cast::<E>().requires_grad();
        let labels = Tensor::from_vec(Row::of(ROWS), labels).unwrap().to(&*DEVICE);
        let each = match turned {
            true => x.reorder((Column, Row)).contiguous().cross_entropy_each(&labels, Column),
            false => x.cross_entropy_each(&labels, Column),
        };
        assert_near(&each, &losses, tolerance);
        let weights = Tensor::from_vec(Row::of(ROWS), weights).unwrap().to(&*DEVICE);
        let loss = (each.cast::<f64>() * weights).sum_all();
        assert_near(&loss.grad(&x), &gradient, tolerance);
        assert_near(&loss.backward().of(&x), &gradient, tolerance);
    }
    let mut values = waves(ROWS * CLASSES);
    values[1] = f64::NEG_INFINITY;
    for last in [0.5, f64::NAN] {
        values[ROWS * CLASSES - 1] = last;
        for turned in [false, true] {
            check::<f64>(&values, turned, 1e-12);
            check::<f32>(&values, turned, 1e-5);
            check::<bf16>(&values, turned, 8e-3);
        }
    }
}

#[test]
fn long_products_with_zeros_and_out_of_range() {
    const LEN: usize = 3001;
    let row = |usual: f64, special: &[f64]| special.iter().copied().chain([usual; LEN]).take(LEN).collect();
    let (inf, nan) = (f64::INFINITY, f64::NAN);
    // Each row, its product, and the products without its first element and without its last.
    let cases: [(Vec<f64>, [f64; 3]); 7] = [
        (row(-1.0, &[4.0, 0.5]), [-2.0, -0.5, 2.0]),
        (row(-1.0, &[0.0, 3.0]), [0.0, -3.0, 0.0]),
        (row(1.0, &[0.0, 0.0]), [0.0; 3]),
        (row(0.25, &[]), [0.0; 3]),
        (row(-4.0, &[]), [-inf, inf, inf]),
        (row(4.0, &[0.0]), [0.0, inf, 0.0]),
        (row(1.0, &[0.0, inf]), [nan, inf, nan]),
    ];
    fn check<E: Float>(values: &[f64], [product, first, last]: [f64; 3]) {
        let x = matrix(1, LEN, values).cast::<E>().requires_grad();
        let y = x.prod(Column);
        assert_near(&y, &[product], 0.0);
        assert_near(&y.sum_all().backward().of(&x).step_by(Column, LEN - 1), &[first, last], 0.0);
    }
    for (values, expected) in cases {
        check::<f64>(&values, expected);
        check::<f32>(&values, expected);
        check::<f16>(&values, expected);
    }
}

#[test]
fn the_usual_powers_and_their_slopes() {
    let values = [0.25, 1.0, 2.0, 9.0, 1e-3, 1e10];
    for power in [2.0, 3.0, 4.0, 0.5, -0.5, -1.0, -2.0, 5.0, 1.5] {
        let x = matrix(1, values.len(), &values).requires_grad();
        let y = x.pow(power);
        assert_near(&y, &values.map(|x| x.powf(power)), 1e-15);
        assert_near(&y.sum_all().backward().of(&x), &values.map(|x| power * x.powf(power - 1.0)), 1e-15);
    }
}
