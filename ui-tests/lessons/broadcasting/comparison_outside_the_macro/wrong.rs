//! Outside the macro, a comparison can only give one `bool`.
use shapewise::prelude::*;

axes! { F = 2 }

fn main() {
    let x = arange(F);
    let y = x > 0.0;
    println!("{y:?}");
}
