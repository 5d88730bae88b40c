use shapewise::prelude::*;

axes! { B }

pub fn main() {
    let x = tensor!([Shard<B>] = [3.0, 1.0, 2.0]);
    let sorted = tensor!(x.all_gather(Shard<B>).sort(B));
    assert_eq!(sorted.to_vec(), [1.0, 2.0, 3.0]);
    assert_eq!(tensor!((sorted.shard(B) * x).sum(Shard<B>)).item(), 11.0);
}
