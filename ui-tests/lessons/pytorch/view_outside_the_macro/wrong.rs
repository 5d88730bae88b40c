//! `view` is `split`, with any number of sizes.
use shapewise::prelude::*;

axes! { H = 2, Dh = 2, D = H * Dh }

fn main() {
    let x = arange(D);
    let y = x.view(2, 2);
    println!("{y}");
}
