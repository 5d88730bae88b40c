//! Indices are `i64`.
use shapewise::prelude::*;

axes! { B = 2 }

fn main() {
    let y = tensor!(arange(B).cast::<usize>());
    println!("{y:?}");
}
