//! Only a sharded axis can be gathered.
use shapewise::prelude::*;

axes! { B }

fn main() {
    let x = tensor!([B] = [3.0, 1.0, 2.0]);
    let all = tensor!(x.all_gather(B));
}
