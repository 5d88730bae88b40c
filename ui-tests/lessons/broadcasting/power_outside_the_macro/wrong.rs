//! Outside the macro, an exponent has the axes of its base, or none.
use shapewise::prelude::*;

axes! { B, F = 2 }

fn main() {
    let (x, n) = (full((B::of(1), F), 3.0), arange(F));
    let y = x.pow(&n);
    println!("{y:?}");
}
