use shapewise::prelude::*;

axes! { B = 2, T = 3 }

pub fn main() {
    let x = arange((B, T));
    let y = x.unstack(B);
    assert_eq!(y[1].to_vec(), [3.0, 4.0, 5.0]);
}
