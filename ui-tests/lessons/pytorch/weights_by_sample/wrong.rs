//! The weights of `CrossEntropy` belong to the classes, even where there are as many samples.
use shapewise::CrossEntropy;
use shapewise::prelude::*;

axes! { B = 2, Class = 2 }

fn main() {
    let (logits, labels, weights) = (zeros((B, Class)), index(B), ones(B));
    let y = logits.cross_entropy_with(&labels, Class, CrossEntropy::new().weights(&weights));
    println!("{y}");
}
