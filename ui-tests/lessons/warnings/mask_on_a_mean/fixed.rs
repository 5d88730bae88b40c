#![deny(deprecated)]
use shapewise::prelude::*;

axes! { T = 2, Class = 2 }

pub fn main() {
    let logits = tensor!([T, Class] = [[0.0, 0.0], [50.0, 0.0]]);
    let (labels, real) = (index(T), tensor!([T] = [1.0, 0.0]));
    let y = tensor!((logits.cross_entropy_each(labels, Class) * real).sum(T));
    assert_close!(y, tensor!([] = std::f32::consts::LN_2));
}
