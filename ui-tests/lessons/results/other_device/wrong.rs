//! A result is not known to be on the kind of device that the function returns.
use shapewise::prelude::*;

axes! { T = 3 }

fn doubled(x: &Tensor![T]) -> Tensor![T; f32, Cpu] {
    tensor!(x * 2.0)
}

fn main() {
    let y = doubled(&arange(T));
    println!("{y}");
}
