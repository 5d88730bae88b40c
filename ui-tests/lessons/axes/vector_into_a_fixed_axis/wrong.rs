//! A vector's type does not show its length.
use shapewise::prelude::*;

axes! { F = 2 }

fn main() {
    let values = vec![1.0, 2.0];
    let y: Tensor![F] = values.into();
    println!("{y:?}");
}
