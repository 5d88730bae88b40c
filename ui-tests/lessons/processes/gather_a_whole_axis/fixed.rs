use shapewise::prelude::*;

axes! { B }

pub fn main() {
    let x = tensor!([B] = [3.0, 1.0, 2.0]);
    let all = tensor!(x.shard(B).all_gather(Shard<B>));
    assert_close!(all, x);
}
