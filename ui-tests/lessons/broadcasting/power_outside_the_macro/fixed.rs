use shapewise::prelude::*;

axes! { B, F = 2 }

pub fn main() {
    let (x, n) = (full((B::of(1), F), 3.0), arange(F));
    let y = tensor!(x.pow(n));
    assert_eq!(y.to_vec(), [1.0, 3.0]);
}
