use shapewise::prelude::*;

axes! { F = 2 }

pub fn main() {
    let x = arange(F);
    let y = tensor!(x > 0.0);
    assert_eq!(y.to_vec(), [false, true]);
}
