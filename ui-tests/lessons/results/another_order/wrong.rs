//! A result has the right axes, in another order than the function returns.
use shapewise::prelude::*;

axes! { B = 2, Feature = 2, Class = 3 }

fn scores(x: &Tensor![B, Feature], w: &Tensor![Class, Feature]) -> Tensor![Class, B] {
    tensor!(x.dot(w, Feature))
}

fn main() {
    let y = scores(&ones((B, Feature)), &arange((Class, Feature)));
    println!("{y}");
}
