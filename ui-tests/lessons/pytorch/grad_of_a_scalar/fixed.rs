use shapewise::prelude::*;

pub fn main() {
    let w = tensor!([] = 3.0).requires_grad();
    let grads = w.square().backward();
    let next = tensor!(w - grads.of(&w) * 0.5);
    assert_eq!(next.item(), 0.0);
}
