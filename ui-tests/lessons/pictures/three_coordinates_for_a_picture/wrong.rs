//! A grid has one coordinate for each axis that is sampled.
use shapewise::prelude::*;

axes! { Row = 2, Col = 3, Point = 4, Xyz = 3 }

fn main() {
    let (x, grid) = (ones((Row, Col)), zeros((Point, Xyz)));
    let y = tensor!(x.grid_sample(grid, Xyz, [Col, Row], Point, SampleBy::linear()));
    println!("{y}");
}
