use shapewise::prelude::*;

axes! { D = 4 }

pub fn main() {
    let y = zeros(D::of(4));
    assert_eq!(y.len(D), 4);
}
