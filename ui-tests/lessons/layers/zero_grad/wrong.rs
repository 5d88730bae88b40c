//! Gradients are a value that `backward` returns, so none are left over from the last step.
use shapewise::prelude::*;

fn main() {
    let mut w = tensor!([] = 3.0).requires_grad();
    let mut optimizer = optim::Sgd::new(0.25);
    optimizer.zero_grad();
    let loss = w.square();
    optimizer.step(&mut w, &loss.backward());
}
