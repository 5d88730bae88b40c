//! Masks are combined with `|`, and the result raises no second error.
use shapewise::prelude::*;

axes! { T = 3 }

fn ends(x: &Tensor![T]) -> Tensor![T; bool] {
    tensor!(x < 1.0 || x > 1.0)
}

fn main() {
    let y = ends(&arange(T));
    println!("{y}");
}
