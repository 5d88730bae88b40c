use shapewise::prelude::*;

axes! { T = 2, Class = 2 }

pub fn main() {
    let (logits, labels) = (zeros((T, Class)), index(T));
    let y = tensor!((labels != 0).if_else(logits.cross_entropy_each(labels, Class), 0.0).sum(T));
    assert_close!(y, tensor!([] = std::f32::consts::LN_2));
}
