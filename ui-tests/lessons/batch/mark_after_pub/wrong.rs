//! The attribute comes after the visibility.
use shapewise::prelude::*;

axes! { pub #[independent] B }

fn main() {
    assert_eq!(zeros(B::of(2)).len(B), 2);
}
