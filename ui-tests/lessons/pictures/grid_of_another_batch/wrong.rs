//! A grid's axes are matched with the picture's by name.
use shapewise::prelude::*;

axes! { B, N, Row = 2, Col = 3, Point = 4, Xy = 2 }

fn main() {
    let (x, grid) = (ones((B::of(2), Row, Col)), zeros((N::of(2), Point, Xy)));
    let y = tensor!(x.grid_sample(grid, Xy, [Col, Row], Point, SampleBy::linear()));
    println!("{y}");
}
