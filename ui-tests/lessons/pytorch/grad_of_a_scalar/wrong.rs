//! A scalar does not hold its gradient either.
use shapewise::prelude::*;

fn main() {
    let w = tensor!([] = 3.0).requires_grad();
    let grads = w.square().backward();
    let next = tensor!(w - w.grad() * 0.5);
    println!("{next}");
}
