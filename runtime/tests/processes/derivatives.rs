//! Each way to a derivative sums across processes exactly once.

use crate::*;
use shapewise::processes::{Group, World};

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

/// Derivatives of derivatives of `f`, each of which passes a value that all processes share.
fn higher<N: Axis>(
    x: &Tensor![N, T, D],
    f: fn(&Tensor![N, T, D], &Tensor![D]) -> Tensor![],
) -> Vec<Tensor![D]> {
    let w = device().randn(D, &mut seeded(1)).requires_grad();
    let (x, by_w) = (x.clone().requires_grad(), |loss: Tensor![]| loss.square().grad(&w));
    let again = recompute((&x, &w), move |(x, w)| f(x, w));
    let losses = [
        by_w(f(&x, &w)).square().sum(D),
        by_w(by_w(f(&x, &w)).tanh().sum(D)).tanh().sum(D),
        by_w(again).tanh().sum(D),
        f(&x, &w).exp().grad(&x).square().sum_all(),
        jvp(|x| f(x, &w), &x, &x.cos()).1.square(),
        jvp(|w| f(&x, w).square().grad(w), &w, &w.cos()).1.tanh().sum(D),
    ];
    Vec::from_iter(losses.map(|loss| loss.backward().of(&w)))
}

/// An operation takes a short cut where it has no elements, but must still reach every sum that the other processes do.
macro_rules! same_with_empty_parts {
    ($($name:ident: |$x:ident, $w:ident| $body:expr;)*) => {$(
        #[test]
        fn $name() {
            fn f<N: Axis>($x: &Tensor![N, T, D], $w: &Tensor![D]) -> Tensor![] {
                $body.mean_all()
            }
            let x = device().randn((B::of(1), T::of(2), D), &mut seeded(0));
            for (got, want) in higher(&x.shard(B), f).iter().zip(higher(&x, f)) {
                assert_close!(got, want, rtol = 1e-3, atol = 1e-4);
            }
        }
    )*};
}

same_with_empty_parts! {
    an_empty_part_of_a_maximum: |x, w| tensor!((x * w).max(D));
    an_empty_part_of_a_minimum_of_two_axes: |x, w| tensor!((x * w).min([T, D]));
    an_empty_part_of_a_norm_with_a_bias: |x, w| x.layer_norm(D, w, &w.cos(), 1e-3).sin();
    an_empty_part_of_a_product: |x, w| tensor!((x * w).prod(T));
    an_empty_part_of_a_norm: |x, w| x.rms_norm(D, w, 1e-3).sin();
    an_empty_part_of_a_recurrence: |x, w| {
        let mut layer = nn::Gru::new(D, H::of(2), T, &mut seeded(2));
        layer.move_to(&device());
        layer.forward(&tensor!(x * w), Mode::eval()).0
    };
}

#[test]
fn sums_are_not_confused_when_each_process_lacks_another_tensor() {
    fn slope<N: Axis, M: Axis>(x: &Tensor![N, D], y: &Tensor![M, D]) -> Tensor![D] {
        let w = device().arange(D).requires_grad();
        let loss = tensor!((x * w).max(D).sum(N).square() + (y * w).max(D).sum(M).square());
        loss.grad(&w).square().sum(D).backward().of(&w)
    }
    let (device, rank, last) = (device(), World.rank(), World.size() - 1);
    let x = device.ones((B::of(usize::from(rank == 0)), D)).as_shard(B, World);
    let y = device.full((T::of(usize::from(rank == last)), D), 3.0).as_shard(T, World);
    // The loss is 10 w², of the last weight, which is 5. Its slope, squared, is 400 w².
    assert_eq!(slope(&x, &y).to_vec(), [0.0, 0.0, 0.0, 0.0, 0.0, 4000.0]);
}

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
