//! The settings of a loss are a value.
use shapewise::prelude::*;

axes! { T = 2, Class = 2 }

fn main() {
    let (logits, labels) = (zeros((T, Class)), tensor!([T; i64] = [1, -100]));
    let y = tensor!(logits.cross_entropy(labels, Class, ignore_index = -100));
    println!("{logits} {labels} {y}");
}
