//! Outside a `Sequential`, an activation is a method of the tensor.
use shapewise::prelude::*;

axes! { F = 2 }

fn main() {
    let x = tensor!([F] = [-1.0, 2.0]);
    let y = nn::Relu.forward(&x);
}
