use shapewise::prelude::*;

axes! { B = 2, T = 2 }

fn apply<N: Axis>(x: &Tensor![B, N]) -> Tensor![B, N] {
    tensor!(x - x.max(B))
}

pub fn main() {
    let y = apply(&arange((B, T)));
    assert_eq!(y.to_vec(), [-2.0, -2.0, 0.0, 0.0]);
}
