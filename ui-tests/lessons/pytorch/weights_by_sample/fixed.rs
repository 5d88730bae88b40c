use shapewise::CrossEntropy;
use shapewise::prelude::*;

axes! { B = 2, Class = 2 }

pub fn main() {
    let (logits, labels, weights) = (zeros((B, Class)), index(B), ones(Class));
    let y = logits.cross_entropy_with(&labels, Class, CrossEntropy::new().weights(&weights));
    assert_close!(y, tensor!([] = std::f32::consts::LN_2));
}
