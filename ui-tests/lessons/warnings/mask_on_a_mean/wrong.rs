//! The loss has been averaged, padding and all, before the mask meets it.
#![deny(deprecated)]
use shapewise::prelude::*;

axes! { T = 2, Class = 2 }

fn main() {
    let logits = tensor!([T, Class] = [[0.0, 0.0], [50.0, 0.0]]);
    let (labels, real) = (index(T), tensor!([T] = [1.0, 0.0]));
    let y = tensor!((logits.cross_entropy(labels, Class) * real).sum(T));
    println!("{y}");
}
