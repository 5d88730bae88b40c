//! A layer takes a reference, and a product is a new tensor.
use shapewise::prelude::*;

axes! { B = 1, Hidden = 2, Out = 1 }

fn main() {
    let (gate, x) = (arange((B, Hidden)), full((B, Hidden), 3.0));
    let layer = nn::Linear::from_weights(&ones((Out, Hidden)), None);
    let y = tensor!(layer.forward(gate * x));
    println!("{y}");
}
