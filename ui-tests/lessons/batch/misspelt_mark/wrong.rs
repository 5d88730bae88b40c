//! The attribute is misspelt.
use shapewise::prelude::*;

axes! { #[independant] B }

fn main() {
    assert_eq!(zeros(B::of(2)).len(B), 2);
}
