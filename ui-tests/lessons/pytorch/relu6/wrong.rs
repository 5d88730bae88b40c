//! An activation with no method is written with others.
use shapewise::prelude::*;

axes! { T = 2 }

fn main() {
    let x = tensor!([T] = [-2.0, 8.0]);
    let y = x.relu6();
    println!("{y}");
}
