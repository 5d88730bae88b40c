use shapewise::prelude::*;

axes! { T }

pub fn main() {
    let y = tensor!([T; i64] = [1, 2]);
    assert_eq!(y.to_vec(), [1, 2]);
}
