use shapewise::prelude::*;

axes! { B = 2, Class = 2 }

pub fn main() {
    let (logits, labels) = (zeros((B, Class)), index(B));
    let y = tensor!(logits.cross_entropy(labels, Class));
    assert_close!(y, tensor!([] = std::f32::consts::LN_2));
}
