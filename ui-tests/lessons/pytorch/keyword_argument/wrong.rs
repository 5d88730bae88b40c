//! Rust has no keyword arguments.
use shapewise::prelude::*;

axes! { T = 3 }

fn main() {
    let x = arange(T);
    let y = tensor!(x.clamp(min = 1.0));
    println!("{x} {y}");
}
