//! `flatten()` is `merge`, or `to_vec`.
use shapewise::prelude::*;

axes! { B = 2, T = 2 }

fn main() {
    let x = arange((B, T));
    let y = x.flatten();
    println!("{y:?}");
}
