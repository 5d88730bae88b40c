//! The element type follows a semicolon.
use shapewise::prelude::*;

axes! { T }

fn main() {
    let y = tensor!([T, i64] = [1, 2]);
    println!("{y:?}");
}
