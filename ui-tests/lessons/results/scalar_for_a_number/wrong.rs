//! A scalar tensor is not a number.
use shapewise::prelude::*;

axes! { T = 3 }

fn energy(x: &Tensor![T]) -> f32 {
    tensor!(x.square().sum(T))
}

fn main() {
    let y = energy(&arange(T));
    println!("{y}");
}
