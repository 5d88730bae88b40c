//! An activation with no method is a formula.
use shapewise::prelude::*;

axes! { T = 2 }

fn main() {
    let x = tensor!([T] = [-2.0, 2.0]);
    let y = x.leaky_relu(0.5);
    println!("{y}");
}
