//! The attribute takes no arguments.
use shapewise::prelude::*;

axes! { #[independent(true)] B }

fn main() {
    assert_eq!(zeros(B::of(2)).len(B), 2);
}
