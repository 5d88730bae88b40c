use shapewise::prelude::*;

axes! { B = 2 }

pub fn main() {
    let y = tensor!(arange(B).cast::<i64>());
    assert_eq!(y.to_vec(), [0, 1]);
}
