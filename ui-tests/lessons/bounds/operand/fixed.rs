use shapewise::prelude::*;

axes! { B = 2, T = 2 }

fn apply<N: Axis>(x: &Tensor![B, N]) -> Tensor![B, N] {
    tensor!(x * x + 1.0)
}

pub fn main() {
    let y = apply(&arange((B, T)));
    assert_eq!(y.to_vec(), [1.0, 2.0, 5.0, 10.0]);
}
