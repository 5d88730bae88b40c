//! `zero_` is `fill`.
use shapewise::prelude::*;

axes! { T = 2 }

fn main() {
    let mut y = ones(T);
    y.zero_();
    println!("{y}");
}
