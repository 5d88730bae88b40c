//! `&` binds tighter than `>`.
use shapewise::prelude::*;

axes! { B }

fn main() {
    let x = tensor!([B] = [0.5, 2.0]);
    let y = tensor!(x > 0.0 & x < 1.0);
    println!("{y:?}");
}
