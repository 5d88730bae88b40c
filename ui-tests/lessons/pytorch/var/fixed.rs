use shapewise::prelude::*;

axes! { B = 2, T = 3 }

pub fn main() {
    let x = arange((B, T));
    let y = tensor!(x.var(T, 1));
    assert_eq!(y.to_vec(), [1.0, 1.0]);
}
