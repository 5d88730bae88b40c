use shapewise::prelude::*;

axes! { B, N, Row = 2, Col = 3, Point = 4, Xy = 2 }

pub fn main() {
    let (x, grid) = (ones((B::of(2), Row, Col)), zeros((N::of(2), Point, Xy)));
    let y = tensor!(x.grid_sample(grid.rename(N, B), Xy, [Col, Row], Point, SampleBy::linear()));
    assert_eq!(y.to_vec(), [1.0; 8]);
}
