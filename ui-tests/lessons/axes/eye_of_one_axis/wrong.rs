//! A matrix has two axes, even if it is square.
use shapewise::prelude::*;

axes! { N = 2 }

fn main() {
    let y = tensor!(eye(N));
    println!("{y:?}");
}
