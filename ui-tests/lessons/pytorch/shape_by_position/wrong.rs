//! `shape[0]` is `len`.
use shapewise::prelude::*;

axes! { B = 2, T = 3 }

fn main() {
    let x = arange((B, T));
    let y = x.shape[0];
    println!("{y:?}");
}
