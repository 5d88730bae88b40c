//! A fixed axis cannot get another size under its own name.
use shapewise::prelude::*;

axes! { Row = 2, Col = 3 }

fn main() {
    let x = ones((Row, Col));
    let y = tensor!(x.resize(Col, Col::of(6), ResizeBy::linear()));
    println!("{y}");
}
