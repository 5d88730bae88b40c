//! A layer mixes the positions of the axis that it reads, so that is not the batch.
use shapewise::prelude::*;

axes! { #[independent] B = 2, D = 2 }

fn main() {
    let x = tensor!([B, D] = [[10.0, 30.0], [7.0, 5.0]]);
    let y = nn::LayerNorm::new(B).forward(&x);
}
