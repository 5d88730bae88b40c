use shapewise::prelude::*;

axes! { B }

pub fn main() {
    let x = tensor!([B] = [-1.0, 2.0]);
    let y = tensor!((x > 0.0).if_else(1.0, 0.0));
    assert_eq!(y.to_vec(), [0.0, 1.0]);
}
