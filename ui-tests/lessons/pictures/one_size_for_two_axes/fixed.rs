use shapewise::prelude::*;

axes! { Row = 2, Col = 3, Tall = 4, Wide = 6 }

pub fn main() {
    let x = ones((Row, Col));
    let y = tensor!(x.resize([Row, Col], [Tall, Wide], ResizeBy::linear()));
    assert_eq!(y.sizes(), [4, 6]);
}
