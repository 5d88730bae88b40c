//! A convolution's weight has an axis for the window.
use shapewise::prelude::*;

axes! { In = 2, Out = 1, Tap = 2, T }

fn main() {
    let x = ones((In, T::of(3)));
    let weight = ones((Out, In));
    let y = tensor!(x.conv(weight, [In, T], Conv::new()));
    println!("{y:?}");
}
