//! Outside the macro, `==` gives one `bool` for two whole tensors.
use shapewise::prelude::*;

axes! { F = 2 }

fn main() {
    let x = arange(F);
    let y = x == 0.0;
    println!("{y:?}");
}
