use shapewise::prelude::*;

axes! { T = 2 }

pub fn main() {
    let mut y = ones(T);
    y.fill(0.0);
    assert_eq!(y.to_vec(), [0.0, 0.0]);
}
