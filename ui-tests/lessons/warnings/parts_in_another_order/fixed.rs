#![deny(deprecated)]
use shapewise::prelude::*;

axes! { Row = 2, Col = 3, ByRow = Row * Col, ByCol = Col * Row }

pub fn main() {
    let flat = arange(ByRow);
    let y = tensor!(flat.split(ByRow, [Row, Col]).merge([Col, Row], ByCol));
    assert_eq!(y.to_vec(), [0.0, 3.0, 1.0, 4.0, 2.0, 5.0]);
}
