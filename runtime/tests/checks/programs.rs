//! Whole programs that are right pass each check, and give no finding.

use crate::findings::{finds, is_clean};
use shapewise::FindingKind::AsymmetricMatrix;
use shapewise::prelude::*;

axes! { N, Chosen, T, S, Half = 2, Two = 2, Dh = Two * Half, H = 2, D = H * Dh, Three = 3, Qkv = Three * D }
axes! { Expert = 3, Top = 2, Row = 4, Col = 4, Inner = 4, Seen = 2, Seen2 = 2 }

#[test]
fn a_mixture_of_experts() {
    let rng = &mut seeded(0);
    let (gate, experts) = (nn::Linear::new(D, Expert, rng), [0, 1, 2].map(|_| nn::Linear::new(D, D, rng)));
    let model = |x: &Tensor![N, D]| {
        let (scores, ids) = gate.forward(x).top_k(Expert, Top);
        (0i64..).zip(&experts).fold(x.zeros_like(), |y, (id, expert)| {
            tensor! {
                let rows = (ids == id).any(Top).nonzero(N, Chosen);
                let shares = (ids == id).if_else(scores.softmax(Top), 0.0).sum(Top).take(N, rows);
                let part = x.take(N, rows);
            }
            y.scatter_add(N, &rows, &tensor!(expert.forward(&part).gelu() * shares))
        })
    };
    let x = randn((N::of(7), D), rng);
    assert_independent(|x| model(&model(x)), &x, N);
    is_clean(|| model(&x).mean_all().backward());
}

#[test]
fn attention_with_a_fused_projection_rotary_positions_and_a_cache() {
    let rng = &mut seeded(0);
    let projection = nn::Linear::new(D, Qkv, rng);
    let rotated = |x: &Tensor![T, H, Dh]| {
        let angle = tensor!(x.index(T).cast::<f32>().expand(Half) * (-arange(Half)).exp());
        let (a, b) = (x.slice_as(Dh, ..2, Half), x.slice_as(Dh, 2.., Half));
        let halves = [tensor!(a * angle.cos() - b * angle.sin()), tensor!(a * angle.sin() + b * angle.cos())];
        stack(halves, Two).reorder((T, H, Two, Half)).merge((Two, Half), Dh)
    };
    let model = |x: &Tensor![T, D]| {
        let all = projection.forward(x);
        let [q, k, v] = [0, 8, 16].map(|at| all.slice_as(Qkv, at..at + 8, D).split(D, (H, Dh)));
        let (q, k, v) = (rotated(&q), rotated(&k).rename(T, S), v.rename(T, S));
        let mut cache = k.zeros_like();
        let steps = (0..x.len(T)).map(|t| {
            cache.view_mut().select(S, t).assign(&k.select(S, t));
            q.slice(T, t..=t).attention(&cache.slice(S, ..=t), &v.slice(S, ..=t), Dh, S)
        });
        concat(steps, T).merge((H, Dh), D)
    };
    let x = randn((T::of(4), D), rng);
    assert_causal(model, &x, T);
    assert_ignores_padding(|x, _| model(x), &x, &tensor!(x.index(T) < 3), T);
    is_clean(|| model(&x).mean_all().backward());
}

#[test]
fn a_kalman_filter_that_starts_with_a_vague_prior() {
    let motion = tensor!(eye([Row, Inner]) + randn([Row, Inner], &mut seeded(2)) * 0.1);
    let sensor = randn((Seen, Row), &mut seeded(3));
    let filter = |prior: f32, transposed: &Tensor![Col, Inner]| {
        let mut p = eye((Row, Col)) * prior;
        for _ in 0..20 {
            tensor! {
                let moved = motion.dot(p.rename(Row, Inner), Inner).rename(Col, Inner);
                let predicted = moved.dot(transposed, Inner) + eye([Row, Col]) * 1e-3;
                let seen = sensor.dot(predicted, Row);
                let noise = seen.dot(sensor.rename(Row, Col).rename(Seen, Seen2), Col) + eye([Seen, Seen2]) * 0.01;
            }
            let gain = noise.solve(&seen, Seen, Seen2).unwrap();
            p = tensor!(predicted - gain.rename(Col, Row).dot(seen.rename(Seen, Seen2), Seen2));
            drop(p.cholesky(Row, Col));
        }
    };
    for prior in [1.0, 1e2, 1e4] {
        is_clean(|| filter(prior, &motion.rename(Row, Col)));
    }
    finds(AsymmetricMatrix, &[], || {
        let p = tensor!(motion.dot(motion.swap(Row, Inner).rename(Row, Col), Inner) * 1e4);
        p.cholesky(Row, Col)
    });
}
