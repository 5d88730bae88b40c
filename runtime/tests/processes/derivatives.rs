//! Each way to a derivative sums across processes exactly once.

use crate::*;
use shapewise::processes::Group;

struct Inputs {
    x: Tensor![B, D],
    w: Tensor![D],
}

fn inputs() -> Inputs {
    let (device, rng) = (device(), &mut seeded(0));
    Inputs { x: device.randn((B::of(5), D), rng), w: device.randn(D, rng).requires_grad() }
}

/// Compares a function of `x` and `w`, and its gradient, with the batch whole and sharded.
macro_rules! same {
    ($name:ident, |$x:ident, $w:ident| $body:expr) => {
        #[test]
        fn $name() {
            fn loss<N: Axis>($x: &Tensor![N, D], $w: &Tensor![D]) -> Tensor![] {
                $body
            }
            let Inputs { x, w } = inputs();
            let (got, want) = (loss(&x.shard(B), &w), loss(&x, &w));
            assert_close!(got, want, rtol = 1e-4);
            assert_close!(got.backward().of(&w), want.backward().of(&w), rtol = 1e-4, atol = 1e-4);
        }
    };
}

same!(a_weight_that_is_also_used_whole, |x, w| tensor!(
    (x * w).tanh().sum_all() + w.square().sum(D) + x.dot(w, D).max(N)
));

same!(a_shared_value_between_weight_and_batch, |x, w| tensor! {
    let unit = w.softmax(D);
    (x * unit).sin().mean_all() * unit.max(D) + (x - x.dot(unit, D).mean(N)).square().mean_all()
});

same!(a_recomputed_part, |x, w| {
    let (own, captured) = (x.clone().requires_grad(), w.clone());
    let y = recompute((&own, w), move |(x, w)| tensor!((x * w).tanh() - (x * captured).mean(N)));
    recompute(&y, |y| y.square().mean_all())
});

same!(a_rule_of_ones_own, |x, w| {
    let (own, y) = (x.clone(), no_grad(|| tensor!(x * w)));
    y.with_vjp(w, move |gradient| tensor!((gradient * own).sum(N)))
        .map_gradient(|it| it * 2.0)
        .sin()
        .sum_all()
});

same!(a_penalty_on_a_gradient, |x, w| {
    let slope = tensor!((x * w).tanh().sum(D).square().mean(N)).grad(w);
    slope.square().sum(D)
});

same!(a_tangent_and_a_hessian, |x, w| {
    let f = |w: &Tensor![D]| tensor!((x * w).sin().logsumexp(N).sum(D));
    jvp(f, w, &w.cos()).1 + hessian(f, w).square().sum_all()
});

same!(writes_in_place, |x, w| {
    let mut y = x.clone();
    tensor!(y *= w);
    y.view_mut().select(D, 0).assign(&w.sum(D));
    y.assign_where(&x.gt(0.5), &w.exp());
    let mut v = w.clone();
    v.view_mut().select(D, 1).assign(&y.mean_all());
    tensor!((y * v).square().mean_all() + v.sum(D))
});

#[test]
fn gathering_lets_each_sample_meet_the_others() {
    let Inputs { x, w } = inputs();
    let own = tensor!(x.shard(B) * w);
    let scores: Tensor![Shard<B>, B] = tensor!(own.dot(own.all_gather(Shard<B>), D));
    let got = scores.cross_entropy(&own.index(Shard::<B>), B);
    let all = tensor!(x * w);
    let want = tensor!(all.twin(B).dot(all, D).cross_entropy(all.index(B).twin(B), B));
    assert_close!(got, want);
    assert_close!(got.backward().of(&w), want.backward().of(&w), atol = 1e-4);
}

#[test]
fn large_gradients_travel_in_several_buckets() {
    let (device, size) = (device(), Outer.size());
    let weights = Vec::from_iter((0..6).map(|_| device.ones(F::of(200_000)).requires_grad()));
    let mut y = device.ones((Batch::of(3), F::of(200_000)));
    for pair in weights.chunks(2) {
        y = recompute((&tensor!(y * pair[0]), &pair[1]), |(y, w)| tensor!(y * w));
    }
    let (loss, before) = (y.sum_all(), processes::traffic());
    let (gradients, after) = (loss.backward(), processes::traffic());
    assert!(weights.iter().all(|w| gradients.of(w).eq(3.0).all(F).item()));
    let sent = (after.collectives - before.collectives, after.bytes - before.bytes);
    assert_eq!(sent, if size > 1 { (2, 6 * 800_000) } else { (0, 0) });
}
