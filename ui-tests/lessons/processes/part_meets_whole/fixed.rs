use shapewise::prelude::*;

axes! { B }

pub fn main() {
    let x = tensor!([Shard<B>] = [3.0, 1.0, 2.0]);
    let target = tensor!([B] = [3.0, 1.0, 5.0]);
    let error = tensor!((x - target.shard(B)).square().mean_all());
    assert_eq!(error.item(), 3.0);
}
