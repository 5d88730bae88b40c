//! A running total takes the number, and lets the graph go.
use shapewise::prelude::*;

axes! { T = 2 }

fn main() {
    let mut y = 0.0;
    for loss in ones(T).unstack(T) {
        y += loss;
    }
    println!("{y}");
}
