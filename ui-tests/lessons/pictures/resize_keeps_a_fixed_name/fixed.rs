use shapewise::prelude::*;

axes! { Row = 2, Col = 3, Wide = 6 }

pub fn main() {
    let x = ones((Row, Col));
    let y = tensor!(x.resize(Col, Wide, ResizeBy::linear()));
    assert_eq!(y.sizes(), [2, 6]);
}
