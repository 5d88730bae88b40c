//! Gradients are clipped where they are: in the value that `backward` returns.
use shapewise::prelude::*;

fn main() {
    let w = tensor!([] = 3.0).requires_grad();
    let mut grads = w.square().backward();
    grads.clip_grad_norm_(1.0);
}
