use shapewise::prelude::*;

axes! { T = 2 }

pub fn main() {
    let (x, loaded) = (ones(T), Tensor::from_vec(T, vec![1.0_f32, 2.0]));
    let y = tensor!(x + loaded.unwrap());
    assert_eq!(y.to_vec(), [2.0, 3.0]);
}
