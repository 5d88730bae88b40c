//! A group norm names the axes that its groups span.
use shapewise::prelude::*;

axes! { Maps = 4, Row = 2, Col = 3 }

fn main() {
    let norm = nn::GroupNorm::new(Maps, 2, 6);
    let y = norm.forward(&ones((Maps, Row, Col)));
    println!("{y}");
}
