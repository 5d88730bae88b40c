use shapewise::prelude::*;

axes! { #[independent] B, T, F = 1 }

pub fn main() {
    let x = tensor!([B, T, F] = [[[1.0], [3.0]], [[5.0], [9.0]]]);
    let y = x.standardize((T, F), 0.0);
    assert_close!(y.select(F, 0), tensor!([B, T] = [[-1.0, 1.0], [-1.0, 1.0]]));
}
