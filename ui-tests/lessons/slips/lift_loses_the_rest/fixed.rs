use shapewise::prelude::*;

axes! { B = 2, D = 3 }

pub fn main() {
    let y = ones((B, D)).lift(D, |rows| rows.sum(D));
    assert_eq!(y.to_vec(), [3.0, 3.0]);
}
