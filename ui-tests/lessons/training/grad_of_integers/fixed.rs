use shapewise::prelude::*;

axes! { N = 2 }

pub fn main() {
    let counts = index(N);
    let x = counts.cast::<f32>().requires_grad();
    let y = x.square().sum(N).grad(&x);
    assert_eq!(y.to_vec(), [0.0, 2.0]);
}
