//! The keys need a time axis of their own.
use shapewise::prelude::*;

axes! { T = 2, S = 2, D = 4 }

fn main() {
    let x = ones((T, D));
    let keys = x.clone();
    let y = tensor!(x.attention(keys, keys, D, S));
    println!("{y:?}");
}
