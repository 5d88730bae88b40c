//! Losses.

use super::*;
use shapewise::{BinaryCrossEntropy, CrossEntropy};

/// Weights that are no input, since PyTorch has no gradient for its own.
fn weights<E: Float>(classes: Extent<C>) -> Tensor<(C,), E> {
    tensor!((DEVICE.index(classes) % 5 + 1).cast::<E>() / 4.0)
}

records! {
    RECORDS:
    "mse" float (x: [A, B], y: [B, A]) => tensor!(x.mse(y));
    "l1" float (x: [A, B], y: [B, A]) => tensor!(x.l1(y));
    "huber" float (x: [A, B], y: [B, A]) => tensor!(x.huber(y, 1.4));
    "huber_each" float (x: [A, B], y: [B, A]) => tensor!(x.huber_each(y, 1.4));
    "bce_with_logits" float (x: [A, B], y: [B, A]) => tensor!(x.bce_with_logits(y));
    "bce_with_logits_each" float (x: [A, B], y: [B, A]) => tensor!(x.bce_with_logits_each(y));
    "cross_entropy" float (x: [A, C, B], labels: [B, A; i64]) => tensor!(x.cross_entropy(labels, C));
    "cross_entropy_each" float (x: [A, B, C], labels: [B, A; i32]) => tensor!(x.cross_entropy_each(labels, C));
    "cross_entropy_with" float (x: [A, B, C], labels: [B, A; i64]) =>
        tensor!(x.cross_entropy_with(labels, C, CrossEntropy::new().ignore(1)));
    "cross_entropy_with/smoothed" float (x: [A, C], labels: [A; i64]) =>
        tensor!(x.cross_entropy_with(labels, C, CrossEntropy::new().smoothing(0.125)));
    "cross_entropy_with/weighted" float (x: [A, C, B], labels: [B, A; i64]) =>
        x.cross_entropy_with(&labels, C, CrossEntropy::new().ignore(1).smoothing(0.125).weights(&weights::<E>(x.axis(C))));
    "cross_entropy_with/soft" float (x: [A, C], y: [A, C]) => tensor!(x.cross_entropy_with(y, C, CrossEntropy::new()));
    "cross_entropy_each_with" float (x: [A, B, C], labels: [B, A; i32]) =>
        x.cross_entropy_each_with(&labels, C, CrossEntropy::new().ignore(1).weights(&weights::<E>(x.axis(C))));
    "cross_entropy_each_with/soft" float (x: [A, C, B], y: [B, A, C]) =>
        x.cross_entropy_each_with(&y, C, CrossEntropy::new().smoothing(0.125).weights(&weights::<E>(x.axis(C))));
    "bce_with_logits_with" float (x: [A, C], y: [A, C]) =>
        x.bce_with_logits_with(&y, BinaryCrossEntropy::new().pos_weight(&weights::<E>(x.axis(C))));
    "bce_with_logits_each_with" float (x: [A, B], y: [B, A], w: [A]) =>
        tensor!(x.bce_with_logits_each_with(y, BinaryCrossEntropy::new().pos_weight(&w)));
    "kl_div" float (x: [A, B], y: [A, B]) => tensor!(x.kl_div(y, B));
    "kl_div_each" float (x: [A, C, B], y: [B, A, C]) => tensor!(x.kl_div_each(y, C));
}
