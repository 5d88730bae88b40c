//! The result of one layer is a new tensor, which the next one borrows.
use shapewise::prelude::*;

axes! { B = 1, D = 2 }

fn main() {
    let x = ones((B, D));
    let layer = nn::LayerNorm::new(D);
    let y = tensor!(layer.forward(layer.forward(&x)));
    println!("{y}");
}
