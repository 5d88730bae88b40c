//! `where` is `if_else`.
use shapewise::prelude::*;

axes! { T = 3 }

fn main() {
    let x = arange(T);
    let y = tensor!(x.where(x > 1.0, 0.0));
    println!("{x} {y}");
}
