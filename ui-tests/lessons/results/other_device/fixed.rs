use shapewise::prelude::*;

axes! { T = 3 }

fn doubled(x: &Tensor![T]) -> Tensor![T; f32, Cpu] {
    tensor!((x * 2.0).to(&Cpu))
}

pub fn main() {
    let y = doubled(&arange(T));
    assert_eq!(y.to_vec(), [0.0, 2.0, 4.0]);
}
