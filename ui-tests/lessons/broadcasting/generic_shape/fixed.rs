use shapewise::prelude::*;

axes! { B = 2, D = 2 }

fn scaled<N: Axis>(x: &Tensor![N, D], gain: &Tensor![D]) -> Tensor![N, D] {
    tensor!(x * gain)
}

pub fn main() {
    let y = scaled(&ones((B, D)), &arange(D));
    assert_eq!(y.to_vec(), [0.0, 1.0, 0.0, 1.0]);
}
