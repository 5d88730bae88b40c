//! A mask has no bits to shift.
use shapewise::prelude::*;

axes! { T }

fn main() {
    let x = tensor!([T; bool] = [true, false]);
    let y = tensor!(x << 3);
    println!("{y}");
}
