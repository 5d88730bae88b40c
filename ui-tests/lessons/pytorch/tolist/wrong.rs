//! `tolist` is `to_vec`.
use shapewise::prelude::*;

axes! { B = 2, T = 3 }

fn main() {
    let x = arange((B, T));
    let y = x.tolist();
    println!("{y:?}");
}
