//! A stride is part of the type of the settings.
use shapewise::prelude::*;

axes! { C = 1, Out = 1, T, K = 1 }

fn main() {
    let (x, w) = (arange((C, T::of(4))), ones((Out, C, K)));
    let y = tensor!(x.conv(w, [C, T], Conv::new().stride(2)));
    assert_eq!(y.to_vec(), [0.0, 2.0]);
}
