use shapewise::prelude::*;

axes! { T = 3 }

fn energy(x: &Tensor![T]) -> f32 {
    tensor!(x.square().sum(T).item())
}

pub fn main() {
    let y = energy(&arange(T));
    assert_eq!(y, 5.0);
}
