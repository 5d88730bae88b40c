use shapewise::prelude::*;

axes! { In = 2, Out = 1, Tap = 2, T }

pub fn main() {
    let x = ones((In, T::of(2)));
    let weight = ones((In, Out, Tap));
    let y = tensor!(x.conv_transpose(weight, [In, T], Conv::new()));
    assert_eq!(y.to_vec(), [2.0, 4.0, 2.0]);
}
