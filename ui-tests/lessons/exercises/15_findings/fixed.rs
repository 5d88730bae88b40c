#![deny(deprecated)]
use shapewise::prelude::*;

axes! { B = 2, Class = 3 }

fn classify(scores: &Tensor![B, Class]) -> Tensor![B, Class] {
    let mut scores = scores.clone();
    tensor!(scores.view_mut().select(Class, 0).fill(f32::NEG_INFINITY));
    tensor!(scores *= 2.0);
    scores
}

pub fn main() {
    let (scores, labels) = (ones((B, Class)), tensor!([B; i64] = [1, 2]));
    let (loss, report) = audit(|| classify(&scores).cross_entropy(&labels, Class));
    assert_eq!(report.findings(), []);
    assert_close!(loss, tensor!([] = { 2f32.ln() }));
}
