use shapewise::prelude::*;

axes! { #[independent] B, F = 2 }

fn centred(x: &Tensor![B, F]) -> Tensor![B, F] {
    tensor!(x - x.mean(F))
}

fn advantages(rewards: &Tensor![B]) -> Tensor![B] {
    tensor!(rewards - rewards.mean(across(B)))
}

pub fn main() {
    let x = tensor!([B, F] = [[1.0, 3.0], [10.0, 20.0]]);
    assert_independent(centred, &x, B);
    assert_eq!(centred(&x).to_vec(), [-1.0, 1.0, -5.0, 5.0]);
    assert_eq!(advantages(&x.sum(F)).to_vec(), [-13.0, 13.0]);
}
