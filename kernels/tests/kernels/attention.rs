//! Attention and its gradients.

use shapewise_kernels::*;

use crate::linalg::{matrices, product};
use crate::reference;
use crate::support::*;

#[test]
fn attention_matches_softmax_between_two_products() {
    for_cases(60, |rng| {
        let (batch, dtype, causal) = (dims(rng, 0..=2, 3), dtype_in(rng, &FLOATS), rng.bool());
        let [t, s, d, e] = [140, 220, 20, 20].map(|limit| size(rng, limit));
        let [q, k, v] = [[t, d], [s, d], [s, e]].map(|size| matrices(rng, &batch, size, dtype));
        let mask = rng.bool().then(|| matrices(rng, &batch, [t, s], DType::Bool));
        let found = attention(&q, &k, &v, mask.as_ref(), causal, 0.4).unwrap();
        let (scores, v, mask) =
            (product(&q, &axes_last(&k, &[batch.len()])), floats(&v), mask.map(|mask| floats(&mask)));
        let mut expected = Vec::new();
        for row in 0..batch.iter().product::<usize>() * t {
            let score = |key: usize| {
                let late = causal && key + t > row % t + s;
                let hidden = late || mask.as_ref().is_some_and(|mask| mask[row * s + key] == 0.0);
                if hidden { f64::NEG_INFINITY } else { 0.4 * f64::from_scalar(scores[row * s + key]) }
            };
            let weights = reference::softmax(&(0..s).map(score).collect::<Vec<_>>());
            expected.extend(
                (0..e)
                    .map(|at| (0..s).map(|key| weights[key] * v[(row / t * s + key) * e + at]).sum::<f64>()),
            );
        }
        assert_close(&found, &scalars(expected), 10.0);
    });
}

/// A mask of any kind: none, of each pair, of the keys alone, or a band that hides whole runs of keys from a block.
fn any_mask(rng: &mut Rng, dims @ &[_, t, s]: &[usize; 3]) -> Option<Array> {
    let (mut at, start, len) = (0, rng.usize(..=s), rng.usize(..=s));
    let mut flags = |strides: &[usize], sees: &dyn Fn(usize, usize) -> bool| {
        array_in(Layout::new(dims, strides, 0), DType::Bool, || {
            at += 1;
            Scalar::Bool(sees((at - 1) / s, (at - 1) % s))
        })
    };
    match rng.u8(..4) {
        0 => None,
        1 => Some(array(rng, dims, DType::Bool)),
        2 => Some(flags(&[0, 0, 1], &|_, key| (start / 2..start + len).contains(&key) && key % 50 != 7)),
        _ => Some(flags(&[0, s, 1], &|query, key| (query * s / t).abs_diff(key) <= len / 4)),
    }
}

/// The result, and the gradients of the three operands and of the scores, by plain loops.
fn expected(task: &Attention<'_>, upstream: &Array) -> [Vec<f64>; 5] {
    let (&[heads, t, d], &[_, s, e]) = (task.q.dims(), task.v.dims()) else { unreachable!() };
    let ([q, k, v, g], mask) = ([task.q, task.k, task.v, upstream].map(floats), task.mask.map(floats));
    let Weighting { causal, window, scale, soft_cap, dropout } = task.weighting;
    let bias = task.bias.map_or(vec![0.0; heads * t * s], floats);
    let gains = dropout.map_or(vec![1.0; bias.len()], |dropout| {
        let kept = floats(&dropout.kept(&[heads, t, s], [0, 0], Place::Cpu).unwrap());
        kept.into_iter().map(|kept| kept / (1.0 - dropout.probability)).collect()
    });
    let [mut out, mut dq, mut dk, mut dv, mut ds] = [&g, &q, &k, &v, &bias].map(|like| vec![0.0; like.len()]);
    let dot = |a: &[f64], b: &[f64], len| a[..len].iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let add = |to: &mut [f64], factor: f64, from: &[f64]| {
        to.iter_mut().zip(from).for_each(|(to, x)| *to += factor * x)
    };
    for i in 0..heads * t {
        let sees = |&key: &usize| {
            !(causal && key + t > i % t + s)
                && window.is_none_or(|window| (key + t).abs_diff(i % t + s) < window)
                && mask.as_ref().is_none_or(|mask| mask[i * s + key] != 0.0)
                && bias[i * s + key] != f64::NEG_INFINITY
        };
        // The place of each visible key, and that of its pair.
        let keys: Vec<_> = (0..s).filter(sees).map(|key| (i / t * s + key, i * s + key)).collect();
        let capped = |j: usize| {
            let score = scale * dot(&q[i * d..], &k[j * d..], d);
            soft_cap.map_or(score, |cap| cap * (score / cap).tanh())
        };
        let weights =
            reference::softmax(&Vec::from_iter(keys.iter().map(|&(j, pair)| capped(j) + bias[pair])));
        for (&(j, pair), weight) in keys.iter().zip(&weights) {
            add(&mut out[i * e..], weight * gains[pair], &v[j * e..][..e]);
        }
        let mean = dot(&g[i * e..], &out[i * e..], e);
        for ((j, pair), weight) in keys.into_iter().zip(weights) {
            ds[pair] = weight * (gains[pair] * dot(&g[i * e..], &v[j * e..], e) - mean);
            let slope = scale * ds[pair] * soft_cap.map_or(1.0, |cap| 1.0 - (capped(j) / cap).powi(2));
            add(&mut dq[i * d..], slope, &k[j * d..][..d]);
            add(&mut dk[j * d..], slope, &q[i * d..][..d]);
            add(&mut dv[j * e..], weight * gains[pair], &g[i * e..][..e]);
        }
    }
    [out, dq, dk, dv, ds]
}

/// Each setting is there or not.
fn any_weighting(rng: &mut Rng, keys: usize) -> Weighting {
    Weighting {
        window: rng.bool().then(|| 1 + size(rng, keys.max(8))),
        soft_cap: rng.bool().then_some(1.5),
        dropout: rng.bool().then(|| WeightDropout::new(0.25, rng.u64(..))),
        ..Weighting::new(rng.bool(), 0.3)
    }
}

fn check(rng: &mut Rng, [heads, t, s, d, e]: [usize; 5]) {
    let dtype = pick(rng, &FLOATS);
    let [q, k, v, upstream] =
        [[t, d], [s, d], [s, e], [t, e]].map(|size| matrices(rng, &[heads], size, dtype));
    let mask = any_mask(rng, &[heads, t, s]);
    let task = Attention::new(&q, &k, &v, mask.as_ref(), rng.bool(), 0.3);
    if rng.u8(..3) == 0 {
        return compare(&task, &upstream, None);
    }
    let bias = rng.bool().then(|| {
        array_in(layout(rng, &[heads, t, s], true), dtype, || match rng.u8(..8) {
            0 => Scalar::Float(f64::NEG_INFINITY),
            _ => value(rng, dtype),
        })
    });
    let shared = bias.as_ref().map(|_| (0..2).filter(|_| rng.bool()).collect());
    compare(&Attention { bias: bias.as_ref(), weighting: any_weighting(rng, s), ..task }, &upstream, shared);
}

/// The gradient of the bias is summed over the axes `shared`.
fn compare(task: &Attention<'_>, upstream: &Array, shared: Option<AxisSet>) {
    let ([out, gradients @ .., by_score], t) = (expected(task, upstream), task.q.dims()[1]);
    assert_close(&task.run().unwrap(), &scalars(out), 10.0);
    let found = task.untraced_gradients(upstream, shared).unwrap().unwrap();
    // A key's gradient has a term for each query.
    let terms = 20.0 + 4.0 * t as f64;
    for (found, expected) in found.operands.iter().zip(gradients) {
        assert_close(found, &scalars(expected), terms);
    }
    assert_eq!(found.bias.is_some(), shared.is_some());
    if let Some(found) = found.bias {
        let (&[heads, rows, s], mut sums) =
            (found.dims().first_chunk().unwrap(), vec![0.0; found.layout().count()]);
        for (at, term) in by_score.into_iter().enumerate() {
            sums[(at / s / t % heads * rows + at / s % t % rows) * s + at % s] += term;
        }
        assert_close(&found, &scalars(sums), terms);
    }
}

#[test]
fn attention_has_the_gradients_of_plain_loops() {
    for_cases(90, |rng| {
        let sizes = [2, 80, 220, 20, 20].map(|limit| size(rng, limit));
        check(rng, sizes);
    });
}

#[test]
fn attention_over_many_blocks_and_runs() {
    for_cases(4, |rng| {
        for sizes in [[1, 37, 1100, 9, 7], [1, 150, 300, 5, 18], [2, 1, 400, 16, 19], [2, 3, 200, 0, 3]] {
            check(rng, sizes);
        }
    });
}

#[test]
fn keys_that_no_query_sees_may_hold_anything() {
    for_cases(24, |rng| {
        let (t, s, d, dtype) = (pick(rng, &[1, 3, 8, 9, 70]), rng.usize(20..220), 19, pick(rng, &FLOATS));
        let is_seen = |key: usize| !key.is_multiple_of(5) && key < s - 7;
        let mask = Array::from_vec(&[s], (0..s).map(is_seen).collect()).unwrap();
        let mask = mask.view(Layout::new(&[1, t, s], &[0, 0, 1], 0));
        let [k, v] = [(); 2].map(|()| {
            let (by_rows, mut at) = (rng.bool(), 0);
            array_in(Layout::new(&[1, s, d], &if by_rows { [0, d, 1] } else { [0, 1, s] }, 0), dtype, || {
                let key = if by_rows { at / d } else { at % s };
                at += 1;
                if is_seen(key) { value(rng, dtype) } else { awkward_value(rng, dtype, 2) }
            })
        });
        let [q, upstream] = [(); 2].map(|()| matrices(rng, &[1], [t, d], dtype));
        let task = Attention::new(&q, &k, &v, Some(&mask), rng.bool(), 0.3);
        if rng.bool() {
            return compare(&task, &upstream, None);
        }
        let mut keys = 0..s;
        let bias = array_in(Layout::new(&[1, t, s], &[0, 0, 1], 0), dtype, || {
            match keys.next().is_some_and(is_seen) {
                true => value(rng, dtype),
                false => Scalar::Float(f64::NEG_INFINITY),
            }
        });
        let task = Attention { mask: None, bias: Some(&bias), weighting: any_weighting(rng, s), ..task };
        compare(&task, &upstream, Some(AxisSet::one(rng.usize(..2))));
    });
}

#[test]
fn dropout_keeps_its_share_and_no_two_weights_go_together() {
    let (dims, dropout) = ([4, 128, 128], WeightDropout::new(0.25, 9));
    let kept = floats(&dropout.kept(&dims, [0, 0], Place::Cpu).unwrap());
    let deviations = Vec::from_iter(kept.iter().map(|kept| (kept - 0.75) / (0.75f64 * 0.25).sqrt()));
    // The mean of products of independent deviations is within four standard errors of 0. The last are rectangles.
    for steps in [
        &[0][..],
        &[0, 1],
        &[0, 2],
        &[0, 128],
        &[0, 129],
        &[0, 128 * 128],
        &[0, 1, 128, 129],
        &[0, 7, 640, 647],
    ] {
        let count = kept.len() - steps[steps.len() - 1];
        let sum: f64 =
            (0..count).map(|at| steps.iter().map(|step| deviations[at + step]).product::<f64>()).sum();
        assert!(sum.abs() < 4.0 * (count as f64).sqrt(), "{sum} at the steps {steps:?}");
    }
    let corner = floats(&dropout.kept(&[4, 1, 3], [5, 70], Place::Cpu).unwrap());
    assert_eq!(corner, Vec::from_iter((0..12).map(|at| kept[(at / 3 * 128 + 5) * 128 + 70 + at % 3])));
}

/// All the scores would be billions.
#[test]
fn a_window_slides_along_a_long_sequence() {
    for_cases(1, |_| {
        let len = 50_000;
        let column = |of: fn(usize) -> f32| Array::from_vec(&[len, 1], (0..len).map(of).collect()).unwrap();
        let (q, v, ones) = (column(|_| 0.0), column(|at| at as f32), column(|_| 1.0));
        let plain = Attention::new(&q, &q, &v, None, true, 1.0);
        let task = Attention { weighting: Weighting { window: Some(2), ..plain.weighting }, ..plain };
        assert!(floats(&task.run().unwrap()).into_iter().eq((0..len).map(|at| (at as f64 - 0.5).max(0.0))));
        let by_values = floats(&task.untraced_gradients(&ones, None).unwrap().unwrap().operands[2]);
        assert_eq!([by_values[0], by_values[len - 1]], [1.5, 0.5]);
        assert!(by_values[1..len - 1].iter().all(|&sum| sum == 1.0));
    });
}
