use shapewise::prelude::*;
use shapewise::processes::Outer;

axes! { B }

pub fn main() {
    let x = tensor!([B] = [3.0, 1.0, 2.0]);
    let own = x.shard_across(B, Outer);
    assert_eq!(own.sum_all().item(), 6.0);
}
