//! `tril` names its two axes.
use shapewise::prelude::*;

axes! { B = 2, T = 3 }

fn main() {
    let x = arange((B, T));
    let y = tensor!(x.tril());
    println!("{y:?}");
}
