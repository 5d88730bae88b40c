use shapewise::prelude::*;

axes! { Rgb = 3, Maps = 8, Row = 28, Col = 28 }

pub fn main() {
    let same = Conv::new().padding::<1>();
    let layer = nn::Conv2d::new(Rgb, Maps, (Row, Col), 3, same, &mut seeded(0));
    assert_eq!(layer.forward(&ones((Rgb, Row, Col))).sizes(), [8, 28, 28]);
}
