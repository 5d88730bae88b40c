use shapewise::prelude::*;

axes! { B = 2, Feature = 2, Class = 3 }

fn scores(x: &Tensor![B, Feature], w: &Tensor![Class, Feature]) -> Tensor![Class, B] {
    tensor!([Class, B] = x.dot(w, Feature))
}

pub fn main() {
    let y = scores(&ones((B, Feature)), &arange((Class, Feature)));
    assert_eq!(y.to_vec(), [1.0, 1.0, 5.0, 5.0, 9.0, 9.0]);
}
