//! The spellings of the page "From PyTorch", each with the shape or the values that PyTorch's gives.

use shapewise::prelude::*;

axes! { B, T, S, H = 2, Dh = 3, D = H * Dh, Out = 1, Pair = 2, Vocab = 10 }

pub fn main() {
    let x = arange((B::of(2), T::of(5), D));
    making(&x);
    shapes(&x);
    indexing(&x);
    reductions(&x);
    training();
    whole_channels_and_padding();
}

fn making(x: &Tensor![B, T, D]) {
    let (rng, device) = (&mut seeded(42), Device::cpu());
    assert_eq!(tensor!(zeros((B::of(8), D)) * randn((B::of(8), D), rng)).sizes(), [8, 6]);
    assert_eq!(tensor!([B; i64] = [0, 2]).to_vec(), [0, 2]);
    assert_eq!(tensor!(x.index(T)).to_vec(), [0, 1, 2, 3, 4]);
    assert_eq!((x.len(B), x.sizes(), x.element_count()), (2, &[2, 5, 6][..], 60));
    assert_eq!(tensor!(x.to(&device).cast::<f64>().cast::<i64>()).to_vec()[59], 59);
}

fn shapes(x: &Tensor![B, T, D]) {
    let q = tensor!([B, H, T, Dh] = x.split(D, [H, Dh]));
    assert_eq!(tensor!([B, T, D] = q.merge([H, Dh], D)).to_vec(), x.to_vec());
    assert_eq!(tensor!([T, B, D] = x).sizes(), [5, 2, 6]);
    let m = arange((H, Twin::<H>));
    assert_eq!(tensor!(m.swap(H, Twin::<H>)).to_vec(), [0.0, 2.0, 1.0, 3.0]);
    let (v, mask, a, b) = (ones(D), ones((B::of(2), T::of(5))), ones(B::of(2)), ones(T::of(5)));
    assert_eq!(tensor!(v.expand(B::of(1))).sizes(), [1, 6]);
    assert_eq!(tensor!(x * mask).to_vec(), x.to_vec());
    assert_eq!(tensor!([B, T] = a.expand(b.axis(T)) * b).sizes(), [2, 5]);
    assert_eq!(tensor!(ones((D, Out)).squeeze(Out)).sizes(), [6]);
    assert_eq!(tensor!(x.concat(x, T)).sizes(), [2, 10, 6]);
    assert_eq!(tensor!(x.unstack(T)).len(), 5);
}

fn indexing(x: &Tensor![B, T, D]) {
    assert_eq!(tensor!(x.select(T, x.len(T) - 1)).to_vec()[0], 24.0);
    assert_eq!(tensor!(x.slice(T, 1..3)).sizes(), [2, 2, 6]);
    assert_eq!(tensor!(x.step_by(T, 2)).sizes(), [2, 3, 6]);
    assert_eq!(tensor!(x.slice_as(D, 0..2, Pair)).sizes(), [2, 5, 2]);
    let (table, logits, ids) = (arange((Vocab, Pair)), arange((B::of(2), Vocab)), tensor!([B; i64] = [0, 2]));
    assert_eq!(tensor!(table.take(Vocab, ids)).to_vec(), [0.0, 1.0, 4.0, 5.0]);
    assert_eq!(tensor!(logits.take(Vocab, ids)).to_vec(), [0.0, 12.0]);
    assert_eq!(tensor!((x > 0.0).if_else(x, 0.0)).to_vec(), x.to_vec());
    let hidden = tensor!(x.index(T) > 0);
    assert_eq!(tensor!(hidden.if_else(0.0, x)).max((B, T, D)).item(), 35.0);
    let (mut x, v) = (x.clone(), ones(D));
    tensor! { x.view_mut().select(T, 0).assign(v); }
    assert_eq!(x.select(T, 0).to_vec(), [1.0; 12]);
}

fn reductions(x: &Tensor![B, T, D]) {
    assert_eq!(tensor!(x.sum(T)).to_vec()[0], 60.0);
    assert_eq!(tensor!(x.mean([B, T])).to_vec()[0], 27.0);
    assert_eq!(tensor!(x - x.mean(D)).to_vec()[0], -2.5);
    assert_eq!((x.max(D).to_vec()[0], x.argmax(D).to_vec()[0]), (5.0, 5));
    assert_close!(tensor!(x.var(D, 1)), full((B::of(2), T::of(5)), 3.5));
    assert_close!(tensor!(x.softmax(D).sum(D)), ones((B::of(2), T::of(5))));
    assert_eq!(tensor!(x.dot(ones((Vocab, D)), D)).sizes(), [2, 5, 10]);
    assert_eq!(tensor!(x.dot(x.rename(T, S), D)).sizes(), [2, 5, 5]);
    let q = tensor!(x.split(D, [H, Dh]));
    assert_close!(tensor!(q.causal_attention(q, q, Dh, T, T).select(T, 0)), q.select(T, 0));
    let (mask, settings) = (tensor!(x.index(T) < 1), Attend::new().scale(0.5));
    assert_close!(
        tensor!(q.attention_with(q, q, Dh, T, T, settings.visible(&mask)).select(T, 3)),
        q.select(T, 0)
    );
    assert_close!(tensor!(q.rotary(Dh, q.index(T), RotarySettings::new().features(2)).norm(Dh)), q.norm(Dh));
}

fn training() {
    let mut model = nn::Linear::new(D, Vocab, &mut seeded(0));
    let (x, ids) = (ones((B::of(2), D)), tensor!([B; i64] = [0, 2]));
    let (mut optimizer, mut metrics) = (optim::Sgd::new(0.1), Metrics::new());
    for _ in 0..2 {
        let loss = model.forward(&x).cross_entropy(&ids, Vocab);
        metrics.log("loss", &loss);
        optimizer.step(&mut model, &loss.backward());
    }
    assert!(metrics.values("loss")[1] < metrics.values("loss")[0]);

    let w = tensor!([] = 3.0).requires_grad();
    assert_eq!(w.mse(&tensor!([] = 1.0)).backward().of(&w).item(), 4.0);
    assert!(!no_grad(|| w.square()).is_tracked());
}

fn whole_channels_and_padding() {
    let (rng, dropout) = (&mut seeded(0), nn::Dropout::new(0.5));
    let (x, mode) = (ones((B::of(4), D, T::of(5))), Mode::train(rng));
    let thinned = tensor!(x * dropout.forward(&x.new_ones((x.axis(B), x.axis(D))), mode));
    assert_eq!(thinned.min(T).to_vec(), thinned.max(T).to_vec());
    assert_eq!((thinned.min((B, D, T)).item(), thinned.max((B, D, T)).item()), (0.0, 2.0));

    let (table, ids) = (ones((Vocab, Out)).requires_grad(), tensor!([T; i64] = [0, 1, 0, 1]));
    let e = tensor!(table.take(Vocab, ids));
    let gradients = tensor!((ids != 0).if_else(e, e.detach())).sum_all().backward();
    assert_eq!(gradients.of(&table).to_vec()[..3], [0.0, 2.0, 0.0]);
}
