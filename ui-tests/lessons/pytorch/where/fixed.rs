use shapewise::prelude::*;

axes! { T = 3 }

pub fn main() {
    let x = arange(T);
    let y = tensor!((x > 1.0).if_else(x, 0.0));
    assert_eq!(y.to_vec(), [0.0, 0.0, 2.0]);
}
