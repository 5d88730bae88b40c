use shapewise::prelude::*;

axes! { In = 2, Out = 1, Tap = 3, Short = 4, Long = 8 }

pub fn main() {
    let (x, weight) = (ones((In, Short)), ones((In, Out, Tap)));
    let doubling = Conv::new().stride::<2>().padding::<1>().output_padding::<1>();
    let y = tensor!(x.conv_transpose_as(weight, [In, Short], doubling, Long));
    assert_eq!(y.len(Long), 8);
}
