//! A convolution names the axes that its kernel slides along.
use shapewise::prelude::*;

axes! { Rgb = 3, Maps = 8, Row = 28, Col = 28 }

fn main() {
    let same = Conv::new().padding::<1>();
    let layer = nn::Conv2d::new(Rgb, Maps, (28, 28), 3, same, &mut seeded(0));
}
