use shapewise::prelude::*;

axes! { #[independent] pub B }

pub fn main() {
    assert_eq!(zeros(B::of(2)).len(B), 2);
}
