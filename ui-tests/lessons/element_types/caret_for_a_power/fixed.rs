use shapewise::prelude::*;

axes! { T }

pub fn main() {
    let x = tensor!([T] = [2.0, 3.0]);
    let y = tensor!(x.pow(2));
    assert_eq!(y.to_vec(), [4.0, 9.0]);
}
