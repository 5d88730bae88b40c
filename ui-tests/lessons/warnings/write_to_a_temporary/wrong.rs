//! `select` gives a new tensor, so the write reaches nothing.
#![deny(deprecated)]
use shapewise::prelude::*;

axes! { B = 2, T = 2 }

fn main() {
    let mut y = ones((B, T));
    tensor!(y.select(B, 0).fill(0.0));
    tensor!(y *= 2.0);
    println!("{y}");
}
