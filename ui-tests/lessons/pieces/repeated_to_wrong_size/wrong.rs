//! Two positions, each three times, are six.
use shapewise::prelude::*;

axes! { Kv = 2, Head = 4 }

fn main() {
    let x = arange(Kv);
    let y = tensor!(x.repeat_interleave_as(Kv, 3, Head));
    println!("{y:?}");
}
