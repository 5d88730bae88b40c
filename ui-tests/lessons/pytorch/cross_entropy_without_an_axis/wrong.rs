//! The classes are found by name, and not by position.
use shapewise::prelude::*;

axes! { B = 2, Class = 2 }

fn main() {
    let (logits, labels) = (zeros((B, Class)), index(B));
    let y = tensor!(logits.cross_entropy(labels));
    println!("{y}");
}
