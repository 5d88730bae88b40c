//! A baseline is meant to mix the samples, and the call has to say so.
use shapewise::prelude::*;

axes! { #[independent] B }

fn main() {
    let rewards = tensor!([B] = [1.0, 3.0]);
    let advantages = tensor!(rewards - rewards.mean(B));
    assert_eq!(advantages.to_vec(), [-1.0, 1.0]);
}
