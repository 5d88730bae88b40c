use shapewise::prelude::*;

axes! { #[independent] B, Class = 2 }

pub fn main() {
    let x = tensor!([Shard<B>, Class] = [[0.0, 0.0], [1.0, 1.0]]);
    let p = tensor!(x.softmax(Class));
    assert_eq!(tensor!(p.mean(across(Shard<B>))).to_vec(), [0.5, 0.5]);
}
