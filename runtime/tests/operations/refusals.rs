//! Mistakes that only run time can see are refused by name.

use crate::{DEVICE, assert_panics};
use shapewise::Border;
use shapewise::prelude::*;

axes! { B, C, O, H, W, K, T, S, D, Three = 3 }

#[test]
fn convolution_and_pooling_check_their_sizes() {
    let x = DEVICE.ones((C::of(4), H::of(5)));
    let w = |out, channels, kernel| DEVICE.ones((O::of(out), C::of(channels), K::of(kernel)));
    let conv = |w: Tensor![O, C, K], settings: RunTimeConv| x.conv(&w, (C, H), settings);
    let plain = RunTimeConv::new();
    assert_panics("axis `C` has size 4 in [C=4, H=5], but the weight [O=2, C=3, K=1] reads 3", || {
        conv(w(2, 3, 1), plain)
    });
    assert_panics("does not fit on axis `H` in [C=4, H=5]", || conv(w(2, 4, 6), plain));
    assert_panics("does not fit on axis `H`", || conv(w(2, 4, 2), plain.dilation(usize::MAX)));
    assert_panics("only the padding may be 0", || conv(w(2, 4, 1), plain.stride(0)));
    assert_panics("only the padding may be 0", || conv(w(2, 4, 0), plain));
    assert_panics("the settings are for two axes", || conv(w(2, 4, 1), plain.stride([1, 2])));
    assert_panics("does not divide into 2 groups", || x.conv(&w(3, 2, 1), (C, H), plain.groups(2)));
    assert_panics("does not divide into 0 groups", || x.conv(&w(0, 2, 1), (C, H), plain.groups(0)));
    assert_panics("has 4 positions on `H` in [C=4, H=5], but `Three` has size 3", || {
        x.conv_as(&w(2, 4, 2), (C, H), plain, Three)
    });
    assert_panics("but `Three` has size 3", || DEVICE.ones(Three).max_pool(Three, RunTimePool::size(2)));
    assert_panics("more than half of the window", || x.max_pool(H, RunTimePool::size(2).padding(2)));
    assert_panics("axis `H` is empty", || x.slice(H, ..0).max_pool(H, RunTimePool::size(2).padding(1)));
}

#[test]
fn attention_and_norms_check_their_operands() {
    let (q, k) = (DEVICE.ones((B::of(2), T::of(3), D::of(4))), DEVICE.ones((B::of(2), S::of(5), D::of(4))));
    assert_panics("axis `D` has size 4 in [B=2, T=3, D=4], but 3 in", || {
        q.attention(&k.slice(D, 1..), &k, D, S)
    });
    assert_panics("axis `S` has size 4", || q.attention(&k, &k.slice(S, 1..), D, S));
    assert_panics("axis `B` has size 1", || q.attention(&k, &k.slice(B, 1..), D, S));
    assert_panics("axis `S` has size 5", || {
        q.masked_attention(&k, &k, D, S, &DEVICE.causal_mask((T::of(3), S::of(3))))
    });
    assert_panics("axis `T` has size 3", || {
        q.masked_attention(&k, &k, D, S, &DEVICE.causal_mask((T::of(5), S::of(5))))
    });
    let gain = DEVICE.ones(D::of(4));
    assert_panics("`layer_norm`: axis `D` has size 4", || q.layer_norm(D, &gain, &gain.slice(D, 1..), 1e-5));
    assert_panics("`eps` must be 0 or more, not -1", || q.rms_norm(D, &gain, -1.0));
}

#[test]
fn structure_checks_sizes_and_indices() {
    let x = DEVICE.ones((H::of(2), W::of(4)));
    assert_panics("there are no parts", || stack(Vec::<Tensor![H]>::new(), B));
    assert_panics("axis `W` has size 4", || stack([x.clone(), x.slice(W, 1..)], B));
    assert_panics("axis `Three` has size 3", || stack([x.clone()], Three));
    assert_panics("axis `Three` has size 3", || x.pad_as(W, 1, 1, 0.0, Three));
    assert_panics("axis `Three` has size 3", || x.windows(W, 1, Three, K::of(3)));
    assert_panics("`pad`", || x.pad(W, usize::MAX, 1, 0.0));
    assert_panics(
        "`Border::Reflect`, axis `W` in [H=2, W=4] can be padded by at most 3 at each end, not by 4",
        || x.pad_with(W, 1, 4, Border::Reflect),
    );
    assert_panics("at most 2 at each end, not by 3", || x.pad_with(H, 3, 0, Border::Circular));
    assert_panics("axis `H` in [H=0, W=4] can be padded by at most 0", || {
        x.slice(H, ..0).pad_with(H, 0, 1, Border::Repeat)
    });
    assert_panics("`pad_with`", || x.pad_with(W, usize::MAX, 1, Border::Repeat));
    assert_panics("axis `Three` has size 3", || x.pad_with_as(H, 1, 1, Border::Repeat, Three));
    assert_panics("the step must be at least 1", || x.step_by(W, 0));
    assert_panics("must be at least 1", || x.windows(W, 1, T, K::of(0)));
    assert_panics("axis `H` in [H=2, W=4] is too short for [Three=3]", || x.top_k(H, Three));
    assert_panics("axes `H` and `W` differ in size", || x.trace(H, W));
    assert_panics("axes `H` and `W` differ in size", || x.cholesky(H, W));
    for index in [-1, 4] {
        let ids = Tensor::full(H::of(2), index).to(&*DEVICE);
        assert_panics(&format!("index {index} does not lie on axis `W`"), || {
            x.scatter_add(W, &ids, &x.sum(W)).to_vec()
        });
        assert_panics(&format!("index {index} does not lie on axis `W`"), || ids.one_hot(W::of(4)).to_vec());
    }
}
