//! Parameters hold no gradients, so there is nothing on them to clip.
use shapewise::prelude::*;

fn main() {
    let w = tensor!([] = 3.0).requires_grad();
    let mut grads = w.square().backward();
    w.parameters().clip_grad_norm_(1.0);
}
