//! `stack` takes tensors, not the numbers that were read from them.
use shapewise::prelude::*;

axes! { Step }

fn main() {
    let losses = vec![2.0_f32, 1.0];
    let curve = stack(&losses, Step);
    assert_eq!(curve.mean(Step).item(), 1.5);
}
