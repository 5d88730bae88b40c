use shapewise::CrossEntropy;
use shapewise::prelude::*;

axes! { B = 2, Class = 2 }

pub fn main() {
    let (logits, target) = (zeros((B, Class)), full(Class, 0.5));
    let y = tensor!(logits.cross_entropy_with(target.expand(B), Class, CrossEntropy::new()));
    assert_close!(y, tensor!([] = std::f32::consts::LN_2));
}
