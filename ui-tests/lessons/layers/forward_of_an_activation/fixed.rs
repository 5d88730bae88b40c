use shapewise::prelude::*;

axes! { F = 2 }

pub fn main() {
    let x = tensor!([F] = [-1.0, 2.0]);
    let y = x.relu();
    assert_eq!(y.to_vec(), [0.0, 2.0]);
}
