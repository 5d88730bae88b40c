//! `topk` is `top_k`, with a name for what it keeps.
use shapewise::prelude::*;

axes! { Class = 3, Top }

fn main() {
    let x = arange(Class);
    let (y, _) = x.topk(2);
    println!("{y}");
}
