use shapewise::prelude::*;

axes! { B = 2, T = 3 }

fn totals(x: &Tensor![B, T]) -> Tensor![T] {
    tensor!(x.square().sum(B))
}

pub fn main() {
    let y = totals(&arange((B, T)));
    assert_eq!(y.to_vec(), [9.0, 17.0, 29.0]);
}
