//! Adaptive pooling is a method, which takes the new axes with their sizes.
use shapewise::prelude::*;

axes! { T }

fn main() {
    let x = arange(T::of(6));
    let y = nn::AdaptiveAvgPool1d::new(2);
    println!("{y:?}");
}
