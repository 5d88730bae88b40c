//! Outside the macro, nothing says which axes a product has.
use shapewise::prelude::*;

axes! { B = 1, In = 2, Out = 3 }

fn main() {
    let (x, w) = (ones((B, In)), arange((Out, In)));
    let y = x.dot(&w, In).relu();
    println!("{y}");
}
