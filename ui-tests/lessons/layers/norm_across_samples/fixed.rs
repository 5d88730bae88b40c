use shapewise::prelude::*;

axes! { #[independent] B = 2, D = 2 }

pub fn main() {
    let x = tensor!([B, D] = [[10.0, 30.0], [7.0, 5.0]]);
    let y = nn::LayerNorm::new(D).forward(&x);
    assert_close!(y, tensor!([B, D] = [[-1.0, 1.0], [1.0, -1.0]]));
}
