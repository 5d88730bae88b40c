//! Each row of logits needs its own label, or its own probabilities.
use shapewise::CrossEntropy;
use shapewise::prelude::*;

axes! { B = 2, Class = 2 }

fn main() {
    let (logits, target) = (zeros((B, Class)), full(Class, 0.5));
    let y = tensor!(logits.cross_entropy_with(target, Class, CrossEntropy::new()));
    println!("{y}");
}
