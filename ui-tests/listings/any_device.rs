use shapewise::prelude::*;

axes! { #[independent] B, T }

fn without_last_step(x: &Tensor![B, T]) -> Tensor![B, T] {
    let last = x.len(T) as i64 - 1;
    tensor!((x.index(T) < last).if_else(x, 0.0)) // `x.index` follows `x`
}

pub fn main() {
    let device = Device::best(); // a GPU if one can be used
    let x = tensor!([B, T] = [[5.0, 7.0]]).to(&device);
    assert_eq!(without_last_step(&x).to_vec(), [5.0, 0.0]);
}
