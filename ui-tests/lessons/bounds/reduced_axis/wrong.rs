//! A generic axis that is named in a call has no bound.
use shapewise::prelude::*;

axes! { B = 2, T = 2 }

fn apply<N>(x: &Tensor![B, N]) -> Tensor![B, N] {
    tensor!(x / x.sum(N))
}

fn main() {
    let y = apply(&arange((B, T)));
    println!("{y}");
}
