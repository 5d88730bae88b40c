use shapewise::CrossEntropy;
use shapewise::prelude::*;

axes! { T = 2, Class = 2 }

pub fn main() {
    let (logits, labels) = (zeros((T, Class)), tensor!([T; i64] = [1, -100]));
    let y = tensor!(logits.cross_entropy_with(labels, Class, CrossEntropy::new().ignore(-100)));
    assert_close!(y, tensor!([] = std::f32::consts::LN_2));
}
