//! A shard of an independent axis is independent too.
use shapewise::prelude::*;

axes! { #[independent] B, Class = 2 }

fn main() {
    let x = tensor!([Shard<B>, Class] = [[0.0, 0.0], [1.0, 1.0]]);
    let p = tensor!(x.softmax(Shard<B>));
}
