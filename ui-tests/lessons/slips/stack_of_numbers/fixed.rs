use shapewise::prelude::*;

axes! { Step }

pub fn main() {
    let losses = vec![2.0_f32, 1.0];
    let curve = Tensor::from_slice(Step::of(losses.len()), &losses).unwrap();
    assert_eq!(curve.mean(Step).item(), 1.5);
}
