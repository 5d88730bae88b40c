use shapewise::prelude::*;

axes! { T }

pub fn main() {
    let x = arange(T::of(6));
    let y = x.adaptive_avg_pool(T, T::of(2));
    assert_eq!(y.to_vec(), [1.0, 4.0]);
}
