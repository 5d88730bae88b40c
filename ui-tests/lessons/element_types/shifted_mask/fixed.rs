use shapewise::prelude::*;

axes! { T }

pub fn main() {
    let x = tensor!([T; bool] = [true, false]);
    let y = tensor!(x.cast::<i64>() << 3);
    assert_eq!(y.to_vec(), [8, 0]);
}
