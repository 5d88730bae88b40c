//! Each process would sort only its own part.
use shapewise::prelude::*;

axes! { B }

fn main() {
    let x = tensor!([Shard<B>] = [3.0, 1.0, 2.0]);
    let sorted = tensor!(x.sort(Shard<B>));
}
