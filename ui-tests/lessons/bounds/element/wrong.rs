//! A generic element type has no bound.
use shapewise::prelude::*;

axes! { T = 2 }

fn gate<E>(x: &Tensor![T; E]) -> Tensor![T; E] {
    tensor!(x * x.sigmoid())
}

fn main() {
    let y = gate(&zeros(T));
    println!("{y}");
}
