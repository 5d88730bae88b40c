use shapewise::prelude::*;

axes! { T = 3 }

pub fn main() {
    let x = arange(T);
    let y = tensor!(x.maximum(1.0));
    assert_eq!(y.to_vec(), [1.0, 1.0, 2.0]);
}
