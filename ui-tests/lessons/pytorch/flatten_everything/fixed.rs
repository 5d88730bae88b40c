use shapewise::prelude::*;

axes! { B = 2, T = 2 }

pub fn main() {
    let x = arange((B, T));
    let y = x.to_vec();
    assert_eq!(y, [0.0, 1.0, 2.0, 3.0]);
}
