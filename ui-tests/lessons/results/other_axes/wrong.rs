//! A result has other axes than the function returns.
use shapewise::prelude::*;

axes! { B = 2, T = 3 }

fn totals(x: &Tensor![B, T]) -> Tensor![T] {
    tensor!(x.square().sum(T))
}

fn main() {
    let y = totals(&arange((B, T)));
    println!("{y}");
}
