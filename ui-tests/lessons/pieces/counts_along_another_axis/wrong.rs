//! The counts lie along the axis that is repeated.
use shapewise::prelude::*;

axes! { B, T }

fn main() {
    let x = arange((B::of(1), T::of(2)));
    let y = tensor!(x.repeat_interleave(T, [B; i64] = [1, 2]));
    println!("{y:?}");
}
