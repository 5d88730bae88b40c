//! The loss applies its own softmax, so this one flattens the gradient.
#![deny(deprecated)]
use shapewise::prelude::*;

axes! { B = 1, Class = 2 }

fn main() {
    let logits = tensor!([B, Class] = [[0.0, 20.0]]);
    let labels = tensor!([B; i64] = [0]);
    let y = tensor!(logits.softmax(Class).cross_entropy(labels, Class));
    println!("{y}");
}
