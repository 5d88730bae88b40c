//! Losses.

use super::*;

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
}
