use shapewise::prelude::*;

axes! { T = 2 }

pub fn main() {
    let x = tensor!([T] = [-2.0, 2.0]);
    let y = tensor!(x.maximum(0.5 * x));
    assert_eq!(y.to_vec(), [-1.0, 2.0]);
}
