use shapewise::prelude::*;

axes! { In = 2, Out = 1, Tap = 2, T }

pub fn main() {
    let x = ones((In, T::of(3)));
    let weight = ones((Out, In, Tap));
    let y = tensor!(x.conv(weight, [In, T], Conv::new()));
    assert_eq!(y.to_vec(), [4.0, 4.0]);
}
