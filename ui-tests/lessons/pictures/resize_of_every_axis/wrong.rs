//! The batch and the channels are not resized.
use shapewise::prelude::*;

axes! { B, Rgb = 3, Row, Col }

fn main() {
    let x = ones((B::of(1), Rgb, Row::of(2), Col::of(2)));
    let y = x.resize((B, Rgb, Row, Col), (B::of(1), Rgb, Row::of(4), Col::of(4)), ResizeBy::nearest());
    println!("{y}");
}
