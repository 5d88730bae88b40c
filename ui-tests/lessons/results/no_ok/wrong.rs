//! A function that can fail returns a bare tensor.
use shapewise::prelude::*;

axes! { T = 3 }

fn scaled(values: Vec<f32>) -> shapewise::Result<Tensor![T]> {
    let x = Tensor::from_vec(T, values)?;
    tensor!(x * 2.0)
}

fn main() {
    let y = scaled(vec![1.0, 2.0, 3.0]).unwrap();
    println!("{y}");
}
