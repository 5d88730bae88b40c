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

/// The result and the three gradients, by plain loops.
fn expected(task: &Attention<'_>, upstream: &Array) -> [Vec<f64>; 4] {
    let (&[heads, t, d], &[_, s, e]) = (task.q.dims(), task.v.dims()) else { unreachable!() };
    let ([q, k, v, g], mask) = ([task.q, task.k, task.v, upstream].map(floats), task.mask.map(floats));
    let [mut out, mut dq, mut dk, mut dv] = [&g, &q, &k, &v].map(|like| vec![0.0; like.len()]);
    let dot = |a: &[f64], b: &[f64], len| a[..len].iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let add = |to: &mut [f64], factor: f64, from: &[f64]| {
        to.iter_mut().zip(from).for_each(|(to, x)| *to += factor * x)
    };
    for i in 0..heads * t {
        let sees = |&key: &usize| {
            !(task.causal && key + t > i % t + s) && mask.as_ref().is_none_or(|mask| mask[i * s + key] != 0.0)
        };
        let keys: Vec<_> = (0..s).filter(sees).map(|key| i / t * s + key).collect();
        let scores: Vec<_> = keys.iter().map(|j| task.scale * dot(&q[i * d..], &k[j * d..], d)).collect();
        let weights = reference::softmax(&scores);
        keys.iter().zip(&weights).for_each(|(j, &weight)| add(&mut out[i * e..], weight, &v[j * e..][..e]));
        let mean = dot(&g[i * e..], &out[i * e..], e);
        for (j, weight) in keys.into_iter().zip(weights) {
            let slope = task.scale * weight * (dot(&g[i * e..], &v[j * e..], e) - mean);
            add(&mut dq[i * d..], slope, &k[j * d..][..d]);
            add(&mut dk[j * d..], slope, &q[i * d..][..d]);
            add(&mut dv[j * e..], weight, &g[i * e..][..e]);
        }
    }
    [out, dq, dk, dv]
}

fn check(rng: &mut Rng, [heads, t, s, d, e]: [usize; 5]) {
    let dtype = pick(rng, &FLOATS);
    let [q, k, v, upstream] =
        [[t, d], [s, d], [s, e], [t, e]].map(|size| matrices(rng, &[heads], size, dtype));
    let mask = any_mask(rng, &[heads, t, s]);
    let task = Attention { q: &q, k: &k, v: &v, mask: mask.as_ref(), causal: rng.bool(), scale: 0.3 };
    compare(&task, &upstream);
}

fn compare(task: &Attention<'_>, upstream: &Array) {
    let [out, gradients @ ..] = expected(task, upstream);
    assert_close(&task.run().unwrap(), &scalars(out), 10.0);
    for (found, expected) in task.untraced_gradients(upstream).unwrap().unwrap().iter().zip(gradients) {
        // A key's gradient has a term for each query.
        assert_close(found, &scalars(expected), 20.0 + 4.0 * task.q.dims()[1] as f64);
    }
}

#[test]
fn attention_has_the_gradients_of_plain_loops() {
    for_cases(60, |rng| {
        let sizes = [2, 80, 220, 20, 20].map(|limit| size(rng, limit));
        check(rng, sizes);
    });
}

#[test]
fn attention_over_many_blocks_and_runs() {
    for_cases(2, |rng| {
        for sizes in [[1, 37, 1100, 9, 7], [1, 150, 300, 5, 18], [2, 1, 400, 16, 19], [2, 3, 200, 0, 3]] {
            check(rng, sizes);
        }
    });
}

#[test]
fn keys_that_no_query_sees_may_hold_anything() {
    for_cases(12, |rng| {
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
        compare(
            &Attention { q: &q, k: &k, v: &v, mask: Some(&mask), causal: rng.bool(), scale: 0.3 },
            &upstream,
        );
    });
}
