//! A generic shape does not show whether it has `D`.
use shapewise::prelude::*;

axes! { B = 2, D = 2 }

fn scaled<S: Shape>(x: &Tensor<S>, gain: &Tensor![D]) -> Tensor<S> {
    tensor!(x * gain)
}

fn main() {
    let y = scaled(&ones((B, D)), &arange(D));
    println!("{y:?}");
}
