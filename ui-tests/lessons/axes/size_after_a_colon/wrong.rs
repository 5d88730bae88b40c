//! A size follows `=`.
use shapewise::prelude::*;

axes! { D: 4 }

fn main() {
    let y = zeros(D::of(4));
    println!("{y:?}");
}
