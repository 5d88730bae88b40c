//! Score a classifier that may never choose class 0. There are two mistakes.
//! Chapter: Catching what names let through.
#![deny(deprecated)]
use shapewise::prelude::*;

axes! { B = 2, Class = 3 }

fn classify(scores: &Tensor![B, Class]) -> Tensor![B, Class] {
    let mut scores = scores.clone();
    tensor!(scores.select(Class, 0).fill(f32::NEG_INFINITY));
    tensor!(scores *= 2.0);
    scores.softmax(Class)
}

fn main() {
    let (scores, labels) = (ones((B, Class)), tensor!([B; i64] = [1, 2]));
    let (loss, report) = audit(|| classify(&scores).cross_entropy(&labels, Class));
    assert_eq!(report.findings(), []);
    assert_close!(loss, tensor!([] = { 2f32.ln() }));
}
