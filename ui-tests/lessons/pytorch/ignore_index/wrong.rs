//! Padding is left out of a loss with a mask.
use shapewise::prelude::*;

axes! { T = 2, Class = 2 }

fn main() {
    let (logits, labels) = (zeros((T, Class)), index(T));
    let y = tensor!(logits.cross_entropy(labels, Class, ignore_index = 0));
    println!("{logits} {labels} {y}");
}
