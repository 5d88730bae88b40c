//! A piece is written through a view, and not with `=`.
use shapewise::prelude::*;

axes! { B = 2, T = 2 }

fn main() {
    let (mut y, row) = (zeros((B, T)), ones(T));
    tensor!(y.select(B, 0) = row);
    y.fill(2.0);
    println!("{y} {row}");
}
