//! Integers have no fractional powers.
use shapewise::prelude::*;

axes! { F = 2 }

fn main() {
    let x = tensor!([F; i64] = [4, 9]);
    let y = tensor!(x.pow(0.5));
    println!("{y:?}");
}
