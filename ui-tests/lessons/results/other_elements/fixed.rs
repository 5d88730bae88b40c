use shapewise::prelude::*;

axes! { T = 3 }

fn step(x: &Tensor![T]) -> Tensor![T] {
    tensor!((x > 0.0).cast::<f32>())
}

pub fn main() {
    let y = step(&arange(T));
    assert_eq!(y.to_vec(), [0.0, 1.0, 1.0]);
}
