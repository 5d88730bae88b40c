//! Only floats have derivatives.
use shapewise::prelude::*;

axes! { N = 2 }

fn main() {
    let counts = index(N);
    let x = counts.cast::<f32>().requires_grad();
    let y = x.square().sum(N).grad(&counts);
    println!("{y:?}");
}
