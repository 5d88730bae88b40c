//! The weight of a transposed convolution has the channels in first.
use shapewise::prelude::*;

axes! { In = 2, Out = 1, Tap = 2, T }

fn main() {
    let x = ones((In, T::of(2)));
    let weight = ones((Out, In, Tap));
    let y = tensor!(x.conv_transpose(weight, [In, T], Conv::new()));
    println!("{y:?}");
}
