#![deny(deprecated)]
use shapewise::prelude::*;

axes! { pub T }

pub fn main() {
    let y = tensor!([T] = [1.0, 2.0]);
    assert_eq!(y.sum(T).item(), 3.0);
}
