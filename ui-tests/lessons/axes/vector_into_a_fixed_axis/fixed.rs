use shapewise::prelude::*;

axes! { F = 2 }

pub fn main() {
    let values = vec![1.0, 2.0];
    let y: Tensor![F] = Tensor::from_vec(F, values).unwrap();
    assert_eq!(y.to_vec(), [1.0, 2.0]);
}
