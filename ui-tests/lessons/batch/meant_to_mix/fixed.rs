use shapewise::prelude::*;

axes! { #[independent] B }

pub fn main() {
    let rewards = tensor!([B] = [1.0, 3.0]);
    let advantages = tensor!(rewards - rewards.mean(across(B)));
    assert_eq!(advantages.to_vec(), [-1.0, 1.0]);
}
