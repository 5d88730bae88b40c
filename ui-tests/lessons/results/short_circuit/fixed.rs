use shapewise::prelude::*;

axes! { T = 3 }

fn ends(x: &Tensor![T]) -> Tensor![T; bool] {
    tensor!((x < 1.0) | (x > 1.0))
}

pub fn main() {
    let y = ends(&arange(T));
    assert_eq!(y.to_vec(), [true, false, true]);
}
