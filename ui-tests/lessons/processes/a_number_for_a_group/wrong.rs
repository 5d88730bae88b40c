//! A group is a type.
use shapewise::prelude::*;

axes! { B }

fn main() {
    let x = tensor!([B] = [3.0, 1.0, 2.0]);
    let own = x.shard_across(B, 2);
}
