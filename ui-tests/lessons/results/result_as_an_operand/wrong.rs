//! A `Result` holds a tensor, and is none itself.
use shapewise::prelude::*;

axes! { T = 2 }

fn main() {
    let (x, loaded) = (ones(T), Tensor::from_vec(T, vec![1.0_f32, 2.0]));
    let y = tensor!(x + loaded);
    println!("{y}");
}
