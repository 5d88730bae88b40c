//! An element-wise function of your own is a type.
use shapewise::prelude::*;

axes! { N }

fn main() {
    let x = tensor!([N] = [1.0, 2.0]);
    let powers = tensor!((x + 1.0).map_elements(|x: f64| x.exp2()) * 2.0);
    println!("{powers}");
}
