//! A part of the batch does not line up with all of it.
use shapewise::prelude::*;

axes! { B }

fn main() {
    let x = tensor!([Shard<B>] = [3.0, 1.0, 2.0]);
    let target = tensor!([B] = [3.0, 1.0, 5.0]);
    let error = tensor!((x - target).square().mean_all());
}
