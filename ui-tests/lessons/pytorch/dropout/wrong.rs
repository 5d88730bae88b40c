//! Dropout is a layer.
use shapewise::prelude::*;

axes! { T = 2 }

fn main() {
    let x = ones(T);
    let y = x.dropout(0.1);
    println!("{y}");
}
