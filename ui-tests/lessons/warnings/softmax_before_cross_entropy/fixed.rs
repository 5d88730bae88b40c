#![deny(deprecated)]
use shapewise::prelude::*;

axes! { B = 1, Class = 2 }

pub fn main() {
    let logits = tensor!([B, Class] = [[0.0, 20.0]]);
    let labels = tensor!([B; i64] = [0]);
    let y = tensor!(logits.cross_entropy(labels, Class));
    assert_close!(y, tensor!([] = 20.0));
}
