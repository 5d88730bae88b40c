use shapewise::prelude::*;

pub fn main() {
    let w = tensor!([] = 3.0).requires_grad();
    let mut grads = w.square().backward();
    grads.clip_norm(1.0);
    assert!((grads.of(&w).item() - 1.0).abs() < 1e-5);
}
