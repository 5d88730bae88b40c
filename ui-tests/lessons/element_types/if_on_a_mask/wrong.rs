//! A mask has an answer for each element.
use shapewise::prelude::*;

axes! { B }

fn main() {
    let x = tensor!([B] = [-1.0, 2.0]);
    let y = tensor!(if x > 0.0 { 1.0 } else { 0.0 });
    println!("{y:?}");
}
