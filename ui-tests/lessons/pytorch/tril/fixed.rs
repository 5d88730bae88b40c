use shapewise::prelude::*;

axes! { B = 2, T = 3 }

pub fn main() {
    let x = arange((B, T));
    let y = tensor!(causal_mask((x.axis(B), x.axis(T))).if_else(x, 0.0));
    assert_eq!(y.to_vec(), [0.0, 1.0, 0.0, 3.0, 4.0, 5.0]);
}
