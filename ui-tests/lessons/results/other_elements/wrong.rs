//! A comparison gives a mask, which is no number until it is cast.
use shapewise::prelude::*;

axes! { T = 3 }

fn step(x: &Tensor![T]) -> Tensor![T] {
    tensor!(x > 0.0)
}

fn main() {
    let y = step(&arange(T));
    println!("{y}");
}
