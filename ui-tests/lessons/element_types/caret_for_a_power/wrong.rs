//! `^` works on bits, and floats have no bit operations.
use shapewise::prelude::*;

axes! { T }

fn main() {
    let x = tensor!([T] = [2.0, 3.0]);
    let y = tensor!(x ^ 2.0);
    println!("{y}");
}
