//! An element-wise function of your own is a type.
use shapewise::prelude::*;

axes! { N }

fn main() {
    let x = tensor!([N] = [7.0, 26.0]);
    let roots = tensor!((x + 1.0).map_elements(|x: f64| x.cbrt()) * 2.0);
    println!("{roots}");
}
