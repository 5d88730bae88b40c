//! What the operation table cannot see from outside: program limits, what is saved, and blocked backward passes.

use shapewise_kernels::{Array, AxisSet, Binary, DType, MAX_STEPS, Place, Scalar, Unary};

use crate::autograd::{Raw, no_grad};
use crate::fuse::Expr;
use crate::named::Sources;

/// Distinct, irregular values in (0.1, 0.9).
fn sample(dims: &[usize], salt: usize) -> Raw {
    let values =
        (0..dims.iter().product()).map(|i: usize| 0.5 + 0.4 * ((i * i + 7 * salt) as f64 + 0.3).sin());
    Array::from_vec(dims, values.collect()).unwrap().into()
}

fn values(x: &Raw) -> Vec<f64> {
    x.array().to_vec().unwrap()
}

#[track_caller]
fn assert_close(got: &[f64], want: &[f64], tolerance: f64) {
    assert_eq!(got.len(), want.len());
    for (at, (got, want)) in got.iter().zip(want).enumerate() {
        assert!((got - want).abs() <= tolerance * (1.0 + want.abs()), "element {at} is {got}, not {want}");
    }
}

fn weighted_sum(y: &Raw) -> Raw {
    (Expr::leaf(y) * Expr::leaf(&sample(y.dims(), 99))).sum(AxisSet::all(y.rank())).unwrap()
}

fn gradients(inputs: &[Raw], f: impl Fn(&[Raw]) -> Raw) -> Vec<Vec<f64>> {
    let leaves: Vec<Raw> = inputs.iter().map(|input| input.clone().requires_grad()).collect();
    let grads = weighted_sum(&f(&leaves)).backward().unwrap();
    leaves.iter().map(|leaf| values(&grads.get(leaf).unwrap())).collect()
}

#[track_caller]
fn check_by_differences(inputs: &[Raw], f: impl Fn(&[Raw]) -> Raw) {
    for (input, got) in gradients(inputs, &f).iter().enumerate() {
        let loss = |at: usize, step: f64| {
            let (mut moved, mut elements) = (inputs.to_vec(), values(&inputs[input]));
            elements[at] += step;
            moved[input] = Array::from_vec(inputs[input].dims(), elements).unwrap().into();
            values(&weighted_sum(&f(&moved)))[0]
        };
        let want: Vec<f64> =
            (0..inputs[input].count()).map(|at| (loss(at, 1e-6) - loss(at, -1e-6)) / 2e-6).collect();
        assert_close(got, &want, 1e-6);
    }
}

#[test]
fn a_chain_may_have_any_number_of_steps_and_inputs() {
    let inputs: Vec<Raw> = (0..40).map(|salt| sample(&[2], salt)).collect();
    let total = inputs.iter().map(Expr::leaf).reduce(|a, b| a + b).unwrap().eval().unwrap();
    let want: Vec<f64> = (0..2).map(|at| inputs.iter().map(|input| values(input)[at]).sum()).collect();
    assert_close(&values(&total), &want, 1e-12);

    let counted = (0..3 * MAX_STEPS).fold(Expr::leaf(&inputs[0]), |x, step| x + step as f64).eval().unwrap();
    let added = (0..3 * MAX_STEPS).sum::<usize>() as f64;
    assert_close(&values(&counted), &values(&inputs[0]).iter().map(|x| x + added).collect::<Vec<_>>(), 1e-12);

    check_by_differences(&inputs, |inputs| {
        let step = |x: Expr, y: Expr| (x.unary(Unary::GeluTanh) + 1.0).binary(Binary::Pow, y);
        inputs.iter().map(Expr::leaf).reduce(step).unwrap().eval().unwrap()
    });
}

#[test]
fn a_failure_in_an_early_part_waits_for_the_end() {
    let ones = Raw::from(Array::full(&[2], Scalar::Int(1), DType::I64, Place::Cpu).unwrap());
    let chain = (0..2 * MAX_STEPS).fold(Expr::leaf(&ones) / 0.0, |x, step| x + step as f64);
    assert!(matches!(chain.eval(), Err(shapewise_kernels::Error::DivisionByZero)));
}

#[test]
fn a_costly_chain_runs_before_a_large_broadcast() {
    let x = sample(&[64], 0);
    let spread = |len| Expr::leaf(&x).unary(Unary::Exp).broadcast(&[len, 64], &[1]);
    assert!(spread(1024).is_leaf());
    assert!(!spread(2).is_leaf());
}

#[test]
fn a_broadcast_input_gets_its_gradient_in_its_own_order() {
    check_by_differences(&[sample(&[2, 3, 4], 0), sample(&[2, 2, 2], 1)], |x| {
        let first = Expr::leaf(&x[0]).broadcast(&[4, 2, 5, 3], &[1, 3, 0]).unary(Unary::Sin);
        let turned = |order: &[usize]| Expr::leaf(&x[1]).broadcast(&[2, 2, 2], order);
        let second = (turned(&[1, 2, 0]) * turned(&[0, 1, 2])).sum([0, 1].into_iter().collect()).unwrap();
        (first * Expr::leaf(&second).broadcast(&[4, 2, 5, 3], &[1])).sum(AxisSet::one(3)).unwrap()
    });
}

#[test]
fn an_operation_saves_only_what_its_gradient_needs() {
    let holds = |f: fn(&Raw, &Raw) -> Raw| {
        let (x, constant) = (sample(&[2, 2], 0).requires_grad(), sample(&[2, 2], 1));
        let y = f(&x, &constant);
        let held = [!x.is_writable(), !constant.is_writable(), !y.is_writable()];
        y.backward().unwrap();
        assert!(x.is_writable() && constant.is_writable() && y.is_writable());
        held
    };
    assert_eq!(holds(|x, c| (Expr::leaf(x) + Expr::leaf(c)).eval().unwrap()), [false, false, false]);
    assert_eq!(holds(|x, c| (Expr::leaf(x) * Expr::leaf(c)).eval().unwrap()), [false, true, false]);
    assert_eq!(
        holds(|x, c| (Expr::leaf(x) + Expr::leaf(c)).unary(Unary::Relu).eval().unwrap()),
        [false, false, true]
    );
    let product =
        |x: &Raw, c: &Raw| x.dot(c, &[(1, 0)], &Sources::new([(Some(0), None), (None, Some(1))])).unwrap();
    assert_eq!(holds(product), [false, true, false]);
}

#[test]
fn a_contraction_takes_its_axes_in_any_order() {
    // a is [k1, m1, batch, k2, m2], b is [n, k2, batch, k1], and the result is [m2, n, batch, m1].
    let (a, b) = (sample(&[2, 3, 2, 3, 2], 0), sample(&[4, 3, 2, 2], 1));
    let out = Sources::new([(Some(4), None), (None, Some(0)), (Some(2), Some(2)), (Some(1), None)]);
    let dot = |x: &[Raw]| x[0].dot(&x[1], &[(0, 3), (3, 1)], &out).unwrap();
    let all = [2, 4, 2, 3, 2, 3];
    let terms =
        Expr::leaf(&a).broadcast(&all, &[4, 3, 2, 5, 0]) * Expr::leaf(&b).broadcast(&all, &[1, 5, 2, 4]);
    let want = terms.sum([4, 5].into_iter().collect()).unwrap();
    assert_close(&values(&dot(&[a.clone(), b.clone()])), &values(&want), 1e-12);
    check_by_differences(&[a, b], dot);
}

#[test]
fn writes_are_differentiated_in_any_layout() {
    check_by_differences(&[sample(&[4, 3], 0), sample(&[2], 1)], |x| {
        let mut y = Expr::leaf(&x[0]).unary(Unary::Exp).eval().unwrap().slice(0, 1, 3, 1).transposed();
        y.make_writable().unwrap();
        y = y.transposed();
        let layout = *y.array().layout();
        let (row, column) = (layout.select(0, 1).slice(0, 0, 2, 2), layout.select(1, 2).slice(0, 1, 2, 1));
        y.write(&row, Some(Binary::Mul), Expr::leaf(&x[1])).unwrap();
        let before = y.select(0, 1).slice(0, 1, 2, 1);
        y.write(&column, None, Expr::leaf(&before).unary(Unary::Square)).unwrap();
        y
    });
}

#[test]
fn an_update_keeps_the_leaf_and_its_buffer_and_spares_its_clones() {
    let mut w = sample(&[3], 0).requires_grad();
    let (id, start) = (w.leaf_id(), values(&w));
    let address = |w: &Raw| w.array().as_slice::<f64>().unwrap().as_ptr();
    let step =
        |w: &mut Raw| no_grad(|| w.write_all(Some(Binary::Sub), Expr::leaf(&sample(&[3], 0))).unwrap());

    let before = address(&w);
    step(&mut w);
    assert_eq!((w.leaf_id(), address(&w), values(&w)), (id, before, vec![0.0; 3]));
    let clone = w.clone();
    step(&mut w);
    assert_eq!((w.leaf_id(), values(&clone)), (id, vec![0.0; 3]));
    assert_eq!(values(&w), start.iter().map(|x| -x).collect::<Vec<_>>());
}

#[test]
fn attention_gradients_add_up_over_blocks_of_queries() {
    // A block has up to 64 queries, so these make two.
    let (batch, queries, keys) = (400, 70, 83);
    let inputs =
        [sample(&[batch, queries, 2], 0), sample(&[batch, keys, 2], 1), sample(&[batch, keys, 1], 2)];
    let mask =
        Expr::leaf(&sample(&[queries, keys], 3)).with(Binary::Gt, 0.3).eval().unwrap().insert(0, batch);
    let pairs = crate::ops::attention::scores::Pairs { mask: Some(mask.clone()), bias: None };
    let weighting = shapewise_kernels::Weighting::new(true, 0.7);
    let fused = gradients(&inputs, |x| x[0].attention(&x[1], &x[2], &pairs, weighting).unwrap());
    let plain = gradients(&inputs, |x| {
        let out = |right| Sources::new([(Some(0), Some(0)), (Some(1), None), (None, Some(right))]);
        let scores = Expr::leaf(&x[0].dot(&x[1], &[(2, 2)], &out(1)).unwrap()) * 0.7;
        let visible = Expr::causal(mask.dims(), Place::Cpu).unwrap().binary(Binary::And, Expr::leaf(&mask));
        let scores = scores.fill_where(visible.unary(Unary::Not), f64::NEG_INFINITY).eval().unwrap();
        scores.softmax(AxisSet::one(2), false).unwrap().dot(&x[2], &[(2, 1)], &out(2)).unwrap()
    });
    fused.iter().zip(&plain).for_each(|(got, want)| assert_close(got, want, 1e-10));
}
