//! Pooling has no parameters, so it is a method that names its axes.
use shapewise::prelude::*;

axes! { T }

fn main() {
    let x = tensor!([T] = [1.0, 3.0, 4.0, 2.0]);
    let y = nn::MaxPool1d::new(2);
}
