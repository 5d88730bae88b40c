//! A kernel of 3 with a stride of 2 spreads 4 positions over 9.
use shapewise::prelude::*;

axes! { In = 2, Out = 1, Tap = 3, Short = 4, Long = 8 }

fn main() {
    let (x, weight) = (ones((In, Short)), ones((In, Out, Tap)));
    let doubling = Conv::new().stride::<2>();
    let y = tensor!(x.conv_transpose_as(weight, [In, Short], doubling, Long));
    println!("{y:?}");
}
