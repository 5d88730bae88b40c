use shapewise::prelude::*;

axes! { B, Rgb = 3, Row, Col }

pub fn main() {
    let x = ones((B::of(1), Rgb, Row::of(2), Col::of(2)));
    let y = x.resize((Row, Col), (Row::of(4), Col::of(4)), ResizeBy::nearest());
    assert_eq!(y.sizes(), [1, 3, 4, 4]);
}
