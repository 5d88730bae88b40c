//! The lifted function must keep the axes that it was not asked about.
use shapewise::prelude::*;

axes! { B = 2, D = 3 }

fn main() {
    let y = ones((B, D)).lift(D, |rows| rows.sum_all());
    println!("{y:?}");
}
