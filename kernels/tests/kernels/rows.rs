//! Kernels along one axis.

use shapewise_kernels::*;

use crate::reference::{self, compare};
use crate::support::*;

/// A random operand and one of its axes. About one row in eight has a value that is not finite.
fn operand(rng: &mut Rng, dtype: DType, awkward: bool) -> (Array, usize) {
    let dims = dims(rng, 1..=4, 9000);
    let axis = rng.usize(..dims.len());
    let layout = layout(rng, &dims, true);
    let value = || if awkward { awkward_value(rng, dtype, 8 * dims[axis] + 1) } else { value(rng, dtype) };
    (array_in(layout, dtype, value), axis)
}

#[track_caller]
fn check(found: &Array, x: &Array, axis: usize, scale: f64, row: impl Fn(&[Scalar]) -> Vec<Scalar>) {
    let expected: Vec<_> = read(&axes_last(x, &[axis])).chunks(x.dims()[axis].max(1)).flat_map(row).collect();
    let found = if found.dims() == x.dims() { axes_last(found, &[axis]) } else { found.clone() };
    assert_close(&found, &expected, scale);
}

fn reals(row: &[Scalar]) -> Vec<f64> {
    row.iter().copied().map(f64::from_scalar).collect()
}

#[test]
fn softmax_and_its_logarithm() {
    for_cases(80, |rng| {
        let (dtype, log) = (dtype_in(rng, &FLOATS), rng.bool());
        let (x, axis) = operand(rng, dtype, true);
        let scale = if log { 10.0 } else { 0.1 };
        check(&softmax(&x, axis, log).unwrap(), &x, axis, scale, |row| {
            scalars(reference::softmax(&reals(row)).into_iter().map(|p| if log { p.ln() } else { p }))
        });
    });
}

#[test]
fn softmax_of_extreme_rows() {
    let hidden = f32::NEG_INFINITY;
    let x = Array::from_slice(&[3, 2], &[hidden, hidden, 1000.0, 1000.0, -1e30, 0.0]).unwrap();
    assert_eq!(floats(&softmax(&x, 1, false).unwrap()), [0.0, 0.0, 0.5, 0.5, 0.0, 1.0]);
    assert_eq!(floats(&softmax(&x, 1, true).unwrap())[0], f64::NEG_INFINITY);
}

#[test]
fn the_gradients_of_both_norms() {
    for_cases(80, |rng| {
        let (dtype, centre) = (dtype_in(rng, &FLOATS), rng.bool());
        let (x, axis) = operand(rng, dtype, false);
        let (len, upstream) = (x.dims()[axis], array(rng, x.dims(), dtype));
        let gain = rng.bool().then(|| array(rng, &[len], dtype));
        let found = normalize_gradient(&x, &upstream, axis, centre, 0.1, gain.as_ref()).unwrap();
        let Some(NormGradient { share, gain_terms }) = found else {
            return assert_eq!(x.layout().count(), 0);
        };

        let weights = gain.as_ref().map_or(vec![1.0; len], floats);
        let [rows, upstream] = [&x, &upstream].map(|array| floats(&axes_last(array, &[axis])));
        let (mut shares, mut by_gain) = (Vec::new(), vec![0.0; len]);
        for (row, g) in rows.chunks(len).zip(upstream.chunks(len)) {
            let mean = |term: &dyn Fn(usize) -> f64| (0..len).map(term).sum::<f64>() / len as f64;
            let middle = if centre { mean(&|at| row[at]) } else { 0.0 };
            let spread = (mean(&|at| (row[at] - middle).powi(2)) + 0.1).sqrt();
            let unit = |at: usize| (row[at] - middle) / spread;
            let level = if centre { mean(&|at| g[at] * weights[at]) } else { 0.0 };
            let along = mean(&|at| g[at] * weights[at] * unit(at));
            shares.extend((0..len).map(|at| (g[at] * weights[at] - level - along * unit(at)) / spread));
            (0..len).for_each(|at| by_gain[at] += g[at] * unit(at));
        }
        assert_close(&axes_last(&share, &[axis]), &scalars(shares), 40.0 + len as f64);
        assert_eq!(gain_terms.is_some(), gain.is_some());
        if let Some(terms) = gain_terms {
            let others = (0..x.dims().len()).filter(|&other| other != axis).collect();
            let identity = crate::fused::program(&[(Instr::Input(0), terms.dtype())]);
            let total = map_reduce(
                &identity,
                std::slice::from_ref(&terms),
                terms.dims(),
                Place::Cpu,
                Reduce::Sum,
                others,
            );
            assert_close(&total.unwrap(), &scalars(by_gain), 40.0 + 4.0 * (rows.len() / len + len) as f64);
        }
    });
}

#[test]
fn layer_norm_and_rms_norm() {
    for_cases(80, |rng| {
        let (dtype, centre) = (dtype_in(rng, &FLOATS), rng.bool());
        let (x, axis) = operand(rng, dtype, false);
        let len = x.dims()[axis];
        let [gain, bias] = [(); 2].map(|()| rng.bool().then(|| array(rng, &[len], dtype)));
        let found = normalize(&x, axis, centre, 0.1, gain.as_ref(), bias.as_ref()).unwrap();
        let (gain, bias) =
            (gain.map_or(vec![1.0; len], |a| floats(&a)), bias.map_or(vec![0.0; len], |a| floats(&a)));
        check(&found, &x, axis, 10.0 + len as f64 / 8.0, |row| {
            let row = reals(row);
            let mean = if centre { row.iter().sum::<f64>() / len as f64 } else { 0.0 };
            let spread = (row.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / len as f64 + 0.1).sqrt();
            scalars((0..len).map(|at| (row[at] - mean) / spread * gain[at] + bias[at]))
        });
    });
}

#[test]
fn extremes_and_sorting() {
    for_cases(80, |rng| {
        let (dtype, greatest) = (dtype_in(rng, &DType::ALL), rng.bool());
        let (x, axis) = operand(rng, dtype, true);
        let is_nan = |value| compare(value, value).is_none();
        let sorted = |row: &[Scalar]| {
            let mut order: Vec<_> = (0..row.len()).collect();
            order.sort_by(|&a, &b| {
                let rising = compare(row[a], row[b]).unwrap_or(is_nan(row[a]).cmp(&is_nan(row[b])));
                if greatest { rising.reverse() } else { rising }
            });
            order.into_iter().map(|at| Scalar::Int(at as i64)).collect::<Vec<_>>()
        };
        check(&argsort(&x, axis, greatest).unwrap(), &x, axis, 0.0, sorted);
        match arg_reduce(&x, axis, greatest) {
            Ok(found) => check(&found, &x, axis, 0.0, |row| {
                let nan = row.iter().position(|&value| is_nan(value));
                vec![nan.map_or_else(|| sorted(row)[0], |at| Scalar::Int(at as i64))]
            }),
            Err(_) => assert_eq!(x.dims()[axis], 0),
        }
    });
}

#[test]
fn running_sums() {
    for_cases(60, |rng| {
        let (dtype, reverse) = (numeric(rng), rng.bool());
        let (x, axis) = operand(rng, dtype, true);
        check(&cumsum(&x, axis, reverse).unwrap(), &x, axis, 0.0, |row| {
            let (mut sums, last) = (row.to_vec(), row.len() - 1);
            for step in 0..last {
                let (from, to) = if reverse { (last - step, last - step - 1) } else { (step, step + 1) };
                sums[to] = reference::binary(Binary::Add, sums[from], sums[to]).unwrap();
            }
            sums
        });
    });
}
