//! A generic axis of an operand has no bound.
use shapewise::prelude::*;

axes! { B = 2, T = 2 }

fn apply<N>(x: &Tensor![B, N]) -> Tensor![B, N] {
    tensor!(x * x + 1.0)
}

fn main() {
    let y = apply(&arange((B, T)));
    println!("{y}");
}
