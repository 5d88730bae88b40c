#![deny(deprecated)]
use shapewise::prelude::*;

axes! { B = 2, T = 2 }

pub fn main() {
    let mut y = ones((B, T));
    tensor!(y.view_mut().select(B, 0).fill(0.0));
    tensor!(y *= 2.0);
    assert_eq!(y.to_vec(), [0.0, 0.0, 2.0, 2.0]);
}
