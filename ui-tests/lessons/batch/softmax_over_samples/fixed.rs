use shapewise::prelude::*;

axes! { #[independent] B, Class = 2 }

pub fn main() {
    let logits = tensor!([B, Class] = [[0.0, 0.0], [3.0, 3.0]]);
    let p = tensor!(logits.softmax(Class));
    assert_eq!(p.to_vec(), [0.5; 4]);
}
