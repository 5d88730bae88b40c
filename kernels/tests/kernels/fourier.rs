//! Fourier transforms against the sums that define them.

use std::f64::consts::TAU;

use shapewise_kernels::*;

use crate::support::*;

const TRANSFORMS: [Transform; 4] =
    [Transform::FromReal, Transform::ToReal, Transform::Forward, Transform::Inverse];

/// One row of the result. Complex numbers have their parts side by side.
fn plain(task: &Fourier, row: &[f64]) -> Vec<f64> {
    let (len, transform) = (task.len, task.transform);
    let is_own_mirror = |at: usize| at == 0 || 2 * at == len;
    let number = |at: usize| match transform {
        Transform::FromReal => (row[at], 0.0),
        Transform::ToReal if is_own_mirror(at) => (row[2 * at], 0.0),
        Transform::ToReal if 2 * at > len => {
            (row[2 * (len - at)] * task.mirrored, -row[2 * (len - at) + 1] * task.mirrored)
        }
        Transform::ToReal => (row[2 * at] * task.mirrored, row[2 * at + 1] * task.mirrored),
        _ => (row[2 * at], row[2 * at + 1]),
    };
    let sign = if matches!(transform, Transform::FromReal | Transform::Forward) { -1.0 } else { 1.0 };
    let turns = Vec::from_iter((0..len).map(|at| (sign * TAU * at as f64 / len as f64).sin_cos()));
    let (numbers, mut out) = (Vec::from_iter((0..len).map(number)), Vec::new());
    for k in 0..if transform == Transform::FromReal { len / 2 + 1 } else { len } {
        let (mut real, mut imaginary, mut angle) = (0.0, 0.0, 0);
        for (re, im) in &numbers {
            let (sin, cos) = turns[angle];
            (real, imaginary, angle) =
                (real + re * cos - im * sin, imaginary + re * sin + im * cos, (angle + k) % len);
        }
        let is_mirrored = transform == Transform::FromReal && !is_own_mirror(k);
        let factor = task.scale * if is_mirrored { task.mirrored } else { 1.0 };
        out.push(real * factor);
        out.extend((transform != Transform::ToReal).then_some(imaginary * factor));
    }
    out
}

/// A random task on these other axes, and an operand for it.
fn case(rng: &mut Rng, transform: Transform, len: usize, others: &[usize], dtype: DType) -> (Fourier, Array) {
    let axis = if rng.bool() { others.len() } else { rng.usize(..=others.len()) };
    let parts = if rng.u8(..3) > 0 { others.len() + 1 } else { rng.usize(..=others.len()) };
    let (scale, mirrored) = (pick(rng, &[1.0, 0.75]), pick(rng, &[1.0, 0.5]));
    let mut dims = others.to_vec();
    dims.insert(axis, if transform == Transform::ToReal { len / 2 + 1 } else { len });
    if transform != Transform::FromReal {
        dims.insert(parts, 2);
    }
    (Fourier { transform, len, axis, parts, scale, mirrored }, array(rng, &dims, dtype))
}

/// The elements row by row, with the parts of a complex number side by side.
fn rows(x: &Array, task: &Fourier, is_complex: bool) -> Array {
    let axis = task.axis + usize::from(is_complex && task.parts <= task.axis);
    axes_last(x, &[axis, task.parts][..1 + usize::from(is_complex)])
}

fn check(rng: &mut Rng, len: usize, others: &[usize]) {
    let (transform, dtype) = (pick(rng, &TRANSFORMS), pick(rng, &FLOATS));
    let (task, x) = case(rng, transform, len, others, dtype);
    let stored =
        if dtype != DType::F64 && rng.u8(..4) == 0 { pick(rng, &[DType::F32, DType::BF16]) } else { dtype };
    let found = fourier(&x, &task, stored).unwrap();
    let given = floats(&rows(&x, &task, transform != Transform::FromReal));
    let width = (given.len() / others.iter().product::<usize>().max(1)).max(1);
    let expected = scalars(given.chunks(width).flat_map(|row| plain(&task, row)));
    // A row that repeats one number adds up to twice its length.
    assert_close(&rows(&found, &task, transform != Transform::ToReal), &expected, 2.0 * len as f64);
}

#[test]
fn transforms_of_any_length_and_layout() {
    for_cases(120, |rng| {
        let len = if rng.u8(..8) == 0 { pick(rng, &[64, 67, 97, 120]) } else { rng.usize(1..20) };
        let others = dims(rng, 0..=3, 600 / len);
        check(rng, len, &others);
    });
}

#[test]
fn long_rows_and_many_rows() {
    for_cases(2, |rng| {
        for (len, others) in [(400, &[2][..]), (509, &[]), (6, &[700]), (16, &[3, 150])] {
            check(rng, len, others);
        }
    });
}

#[test]
fn the_transposed_task_has_the_transposed_matrix() {
    for_cases(20, |rng| {
        let (transform, len) = (pick(rng, &TRANSFORMS), rng.usize(1..12));
        let (task, x) = case(rng, transform, len, &[2], DType::F64);
        let y = fourier(&x, &task, DType::F64).unwrap();
        let g = array(rng, y.dims(), DType::F64);
        let pulled = fourier(&g, &task.transposed(), DType::F64).unwrap();
        let dot = |a: &Array, b: &Array| floats(a).iter().zip(floats(b)).map(|(a, b)| a * b).sum::<f64>();
        assert!((dot(&y, &g) - dot(&x, &pulled)).abs() < 1e-11, "{task:?}");
    });
}

#[test]
fn neither_threads_nor_earlier_plans_change_a_bit() {
    let _turn = exclusive();
    let run = |len: usize, rows: usize| {
        let x = random(Distribution::Normal, 1, 0, &[rows, len], DType::F32, Place::Cpu).unwrap();
        let task =
            Fourier { transform: Transform::FromReal, len, axis: 1, parts: 2, scale: 1.0, mirrored: 1.0 };
        fourier(&x, &task, DType::F32).unwrap().as_bytes().unwrap().to_vec()
    };
    set_threads(1);
    let first = run(480, 61);
    // These are enough to push the first plan out, and some are its factors.
    (1..=40).for_each(|len| drop(run(6 * len, 1)));
    set_threads(3);
    let second = run(480, 61);
    set_threads(0);
    assert!(first == second);
}

#[test]
fn operands_that_do_not_suit_the_task_are_refused() {
    let x = Array::full(&[3, 2], Scalar::Int(1), DType::F32, Place::Cpu).unwrap();
    let task = Fourier { transform: Transform::ToReal, len: 4, axis: 0, parts: 1, scale: 1.0, mirrored: 1.0 };
    assert!(fourier(&x, &task, DType::F32).is_ok() && fourier(&x, &task, DType::F64).is_err());
    let wrong = [
        Fourier { len: 6, ..task },
        Fourier { parts: 0, ..task },
        Fourier { axis: 1, ..task },
        Fourier { transform: Transform::FromReal, len: 3, parts: 3, ..task },
    ];
    assert!(wrong.iter().all(|task| matches!(fourier(&x, task, DType::F32), Err(Error::Invalid(_)))));
}
