use shapewise::prelude::*;

axes! { B = 2, T = 3 }

pub fn main() {
    let x = arange((B, T));
    let y = tensor!(x.tril(B, T, 0));
    assert_eq!(y.to_vec(), [0.0, 0.0, 0.0, 3.0, 4.0, 0.0]);
}
