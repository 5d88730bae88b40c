//! A generic axis has no bound, so the tensor has no methods.
use shapewise::prelude::*;

axes! { B = 2, T = 2 }

fn apply<N>(x: &Tensor![B, N]) -> Tensor![B, N] {
    tensor!(x - x.max(B))
}

fn main() {
    let y = apply(&arange((B, T)));
    println!("{y}");
}
