//! Each axis that is resized needs a new one.
use shapewise::prelude::*;

axes! { Row = 2, Col = 3, Tall = 4, Wide = 6 }

fn main() {
    let x = ones((Row, Col));
    let y = tensor!(x.resize([Row, Col], Wide, ResizeBy::linear()));
    println!("{y}");
}
