use shapewise::prelude::*;

axes! { T = 2 }

fn gate<E: Float>(x: &Tensor![T; E]) -> Tensor![T; E] {
    tensor!(x * x.sigmoid())
}

pub fn main() {
    let y = gate(&zeros(T));
    assert_eq!(y.to_vec(), [0.0, 0.0]);
}
