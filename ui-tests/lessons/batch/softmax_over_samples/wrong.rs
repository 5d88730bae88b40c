//! A softmax over the samples, where one over the classes was meant.
use shapewise::prelude::*;

axes! { #[independent] B, Class = 2 }

fn main() {
    let logits = tensor!([B, Class] = [[0.0, 0.0], [3.0, 3.0]]);
    let p = tensor!(logits.softmax(B));
    assert_eq!(p.to_vec(), [0.5; 4]);
}
