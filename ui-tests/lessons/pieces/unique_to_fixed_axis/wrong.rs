//! Only the elements can tell how many are distinct.
use shapewise::prelude::*;

axes! { N = 3, Kind = 2 }

fn main() {
    let x = tensor!([N] = [4.0, 1.0, 4.0]);
    let y = x.unique(N, Kind);
    println!("{y:?}");
}
