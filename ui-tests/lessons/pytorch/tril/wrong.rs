//! `tril` is a choice under a mask.
use shapewise::prelude::*;

axes! { B = 2, T = 3 }

fn main() {
    let x = arange((B, T));
    let y = x.tril();
    println!("{y:?}");
}
