//! The two products have one size, so the rename passes, and scrambles the image.
#![deny(deprecated)]
use shapewise::prelude::*;

axes! { Row = 2, Col = 3, ByRow = Row * Col, ByCol = Col * Row }

fn main() {
    let flat = arange(ByRow);
    let y = tensor!(flat.rename(ByRow, ByCol));
    println!("{y}");
}
