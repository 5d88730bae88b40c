//! Running sums and products, on lines that are long or many.

use shapewise_kernels::*;

use crate::order::lines;
use crate::reference::binary;
use crate::support::*;

fn scan(line: &mut [Scalar], op: Binary) {
    (1..line.len()).for_each(|at| line[at] = binary(op, line[at - 1], line[at]).unwrap());
}

/// Factors whose products stay in range, with a rare zero.
fn factors(rng: &mut Rng, dims: &[usize], dtype: DType) -> Array {
    array_in(layout(rng, dims, true), dtype, || match rng.u16(..3000) {
        0 => Scalar::Int(0),
        _ if dtype.is_float() => Scalar::Float(pick(rng, &[-1.0, 1.0]) * (0.98 + 0.04 * rng.f64())),
        _ => Scalar::Int(2 * rng.i64(-3..3) + 1),
    })
}

#[test]
fn sums_in_both_directions() {
    for_cases(100, |rng| {
        let ((dims, axis), dtype, reverse) = (lines(rng), numeric(rng), rng.bool());
        let x = array_in(layout(rng, &dims, true), dtype, || awkward_value(rng, dtype, 8 * dims[axis] + 1));
        let mut expected = read(&axes_last(&x, &[axis]));
        for line in expected.chunks_mut(dims[axis].max(1)) {
            let turn = |line: &mut [Scalar]| reverse.then(|| line.reverse());
            turn(line);
            scan(line, Binary::Add);
            turn(line);
        }
        assert_close(&axes_last(&cumsum(&x, axis, reverse).unwrap(), &[axis]), &expected, 0.0);
    });
}

#[test]
fn products() {
    for_cases(60, |rng| {
        let ((dims, axis), dtype) = (lines(rng), numeric(rng));
        let x = factors(rng, &dims, dtype);
        let mut expected = read(&axes_last(&x, &[axis]));
        expected.chunks_mut(dims[axis].max(1)).for_each(|line| scan(line, Binary::Mul));
        assert_close(&axes_last(&cumprod(&x, axis).unwrap().unwrap(), &[axis]), &expected, 0.1);
    });
}

#[test]
fn the_gradient_of_products_sums_the_products_of_the_others() {
    for_cases(40, |rng| {
        let (mut dims, dtype) = (dims(rng, 0..=2, 70), dtype_in(rng, &FLOATS));
        let (axis, len) = (rng.usize(..=dims.len()), size(rng, 30));
        dims.insert(axis, len);
        let x = array_in(layout(rng, &dims, true), dtype, || Scalar::Float(f64::from(rng.i8(-9..10)) / 8.0));
        let upstream = array(rng, &dims, dtype);
        let [factors, terms] = [&x, &upstream].map(|array| floats(&axes_last(array, &[axis])));
        let slope = |at: usize| {
            let start = at - at % len;
            let others = |end: usize| (start..=end).filter(|&i| i != at).map(|i| factors[i]).product::<f64>();
            (at..start + len).map(|end| terms[end] * others(end)).sum()
        };
        let found = cumprod_gradient(&x, &upstream, axis).unwrap().unwrap();
        assert_close(&axes_last(&found, &[axis]), &scalars((0..factors.len()).map(slope)), 10.0);
    });
}

#[test]
fn a_gradient_of_zero_hides_the_factors_of_its_product() {
    let [x, upstream] =
        [[2.0, 3.0, f32::NAN, 5.0], [1.0, 1.0, 0.0, 0.0]].map(|of| Array::from_slice(&[4], &of).unwrap());
    assert_eq!(floats(&cumprod_gradient(&x, &upstream, 0).unwrap().unwrap()), [4.0, 2.0, 0.0, 0.0]);
}
