//! A list of numbers is an array until it is given axes.
#![deny(deprecated)]
use shapewise::prelude::*;

axes! { pub T }

fn main() {
    let y = tensor!([1.0, 2.0]);
    println!("{y:?}");
}
