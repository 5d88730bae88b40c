use shapewise::prelude::*;

axes! { Row = 2, Col = 3, Point = 4, Xy = 2 }

pub fn main() {
    let (x, grid) = (ones((Row, Col)), zeros((Point, Xy)));
    let y = tensor!(x.grid_sample(grid, Xy, [Col, Row], Point, SampleBy::linear()));
    assert_eq!(y.to_vec(), [1.0; 4]);
}
