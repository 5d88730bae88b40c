//! A quantile is a share, and not a percentage.
use shapewise::prelude::*;

axes! { N = 5 }

fn main() {
    let x = arange(N);
    let y = x.quantile(N, 75);
    println!("{y:?}");
}
