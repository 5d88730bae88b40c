//! `jvp` and `vjp`.

use crate::support::*;
use shapewise::prelude::*;

axes! { Row, Col }

fn products_and_lengths<E: Float>([rows, cols]: [usize; 2], tolerance: f64) {
    type Inputs<'a, E> = (&'a Tensor![Row, Col; E], &'a Tensor![Col; E]);
    let f = |(m, v): Inputs<E>| (tensor!(m.dot(v, Col)), v.square().sum(Col));
    let (row, col) = (Row::of(rows), Col::of(cols));
    // These are stored by columns.
    let [m, dm] = [0, 1].map(|seed| noise(zeros((col, row)), seed).cast::<E>().reorder((Row, Col)));
    let [v, dv] = [2, 3].map(|seed| noise(zeros(col), seed).cast::<E>());
    let (u, c) = (noise(zeros(row), 4).cast::<E>(), scalar(0.5).cast::<E>());
    let ((product, length), (product_rate, length_rate)) = jvp(f, (&m, &v), (&dm, &dv));
    let ((same_product, _), (by_m, by_v)) = vjp(f, (&m, &v), (&u, &c));

    let [m, dm] = [m, dm].map(|m| m.cast::<f64>().to_vec());
    let ([v, dv], u) = ([v, dv].map(|v| v.cast::<f64>().to_vec()), u.cast::<f64>().to_vec());
    let times = |m: &[f64], v: &[f64], r: usize| (0..cols).map(|c| m[r * cols + c] * v[c]).sum::<f64>();
    for product in [product, same_product] {
        assert_near(&product, (0..rows).map(|r| times(&m, &v, r)), tolerance);
    }
    assert_near(&length, [times(&v, &v, 0)], tolerance);
    assert_near(&product_rate, (0..rows).map(|r| times(&dm, &v, r) + times(&m, &dv, r)), tolerance);
    assert_near(&length_rate, [2.0 * times(&v, &dv, 0)], tolerance);
    assert_near(&by_m, (0..rows * cols).map(|at| u[at / cols] * v[at % cols]), tolerance);
    let by_column = |c: usize| v[c] + (0..rows).map(|r| u[r] * m[r * cols + c]).sum::<f64>();
    assert_near(&by_v, (0..cols).map(by_column), tolerance);
}

#[test]
fn tuples_of_any_size_and_type_match_plain_loops() {
    for sizes in [[2, 3], [3, 3], [1, 1], [0, 2], [2, 0]] {
        products_and_lengths::<f64>(sizes, EXACT);
        products_and_lengths::<f32>(sizes, 1e-6);
        products_and_lengths::<f16>(sizes, 2e-3);
        products_and_lengths::<bf16>(sizes, 2e-2);
    }
}

#[test]
fn a_result_may_be_an_input_a_constant_or_another_result() {
    let (x, v, constant) = (vector(&[1.0, 2.0]), vector(&[3.0, 5.0]), vector(&[7.0]));
    let f = |(x, _unused): (&Vector, &Vector)| {
        let y = x.square();
        (x.clone(), constant.clone(), y.clone(), y)
    };
    let (_, (same, still, first, second)) = jvp(f, (&x, &x), (&v, &x));
    assert_eq!([same, first, second].map(|rate| rate.to_vec()), [[3.0, 5.0], [6.0, 20.0], [6.0, 20.0]]);
    assert_eq!(still.to_vec(), [0.0]);
    let (_, (by_x, by_unused)) = vjp(f, (&x, &x), (&v, &constant, &v, &x));
    assert_eq!((by_x.to_vec(), by_unused.to_vec()), (vec![11.0, 33.0], vec![0.0; 2]));
}

#[test]
fn a_captured_copy_of_the_input_stays_still() {
    let (x, one) = (scalar(3.0).requires_grad(), scalar(1.0));
    let f = |y: &Scalar| y * x.square();
    for slope in [jvp(f, &x, &one).1, vjp(f, &x, &one).1] {
        assert_eq!((slope.item(), slope.grad(&x).item()), (9.0, 6.0));
    }
}

#[test]
fn results_are_tracked_only_if_something_tracked_went_in() {
    type Pass = fn(&dyn Fn(&Scalar) -> Scalar, &Scalar, &Scalar) -> (Scalar, Scalar);
    let passes: [Pass; 2] = [|f, x, v| jvp(f, x, v), |f, x, v| vjp(f, x, v)];
    for pass in passes {
        // The derivative is `2 w x v`, and each factor in turn is marked.
        for (marked, expected) in [30.0, 20.0, 12.0, 0.0].into_iter().enumerate() {
            let all: [Scalar; 3] = std::array::from_fn(|at| {
                let factor = scalar([2.0, 3.0, 5.0][at]);
                if at == marked { factor.requires_grad() } else { factor }
            });
            let run = || pass(&|x| x.square() * &all[0], &all[1], &all[2]);
            let (y, slope) = run();
            assert_eq!((y.item(), slope.item()), (18.0, 60.0));
            assert_eq!((y.is_tracked(), slope.is_tracked()), (marked < 2, marked < 3));
            if let Some(factor) = all.get(marked) {
                assert_eq!(slope.backward().of(factor).item(), expected);
            }
            let (y, slope) = no_grad(run);
            assert_eq!((slope.item(), y.is_tracked(), slope.is_tracked()), (60.0, false, false));
        }
    }
}

#[test]
fn a_write_changes_neither_the_input_nor_the_direction() {
    let f = |x: &Vector| {
        let mut y = x.clone();
        y.view_mut().select(N, 0).assign(&x.select(N, 1).square());
        y
    };
    let x = vector(&[1.0, 3.0]);
    for v in [vector(&[2.0, 2.0]), scalar(2.0).expand(N::of(2))] {
        assert_eq!(jvp(f, &x, &v).1.to_vec(), [12.0, 2.0]);
        assert_eq!(vjp(f, &x, &v).1.to_vec(), [0.0, 14.0]);
        assert_eq!((x.to_vec(), v.to_vec()), (vec![1.0, 3.0], vec![2.0, 2.0]));
    }
}

#[test]
fn nothing_passes_through_detach_no_grad_or_integers() {
    let f = |x: &Scalar| x * x.detach() + no_grad(|| x.square()) + x.cast::<i64>().cast::<f64>();
    let (x, one) = (scalar(3.0), scalar(1.0));
    assert_eq!([jvp(f, &x, &one).1.item(), vjp(f, &x, &one).1.item()], [3.0; 2]);
}

#[test]
fn the_result_may_have_another_element_type() {
    let f = |x: &Tensor![N; f16]| x.cast::<f64>().exp();
    let x = vector(&[0.0, 1.0]).cast::<f16>();
    assert_near(&jvp(f, &x, &x.ones_like()).1, [1.0, 1f64.exp()], EXACT);
    assert_near(&vjp(f, &x, &vector(&[1.0, 1.0])).1, [1.0, 1f64.exp()], 1e-3);
}

#[test]
fn a_chain_may_be_deeper_than_the_stack() {
    let f = |x: &Scalar| (0..20_000).fold(x.clone(), |y, _| y + x);
    let one = scalar(1.0).requires_grad();
    assert_eq!([jvp(f, &one, &one).1.item(), vjp(f, &one, &one).1.item()], [20_001.0; 2]);
}
