use shapewise::prelude::*;

axes! { B, T }

pub fn main() {
    let x = arange((B::of(1), T::of(2)));
    let y = tensor!(x.repeat_interleave(T, [T; i64] = [1, 2]));
    assert_eq!(y.to_vec(), [0.0, 1.0, 1.0]);
}
