use shapewise::prelude::*;

axes! { B = 1, D = 2 }

pub fn main() {
    let x = ones((B, D));
    let layer = nn::LayerNorm::new(D);
    let y = tensor!(layer.forward(&layer.forward(&x)));
    assert_eq!(y.to_vec(), [0.0, 0.0]);
}
