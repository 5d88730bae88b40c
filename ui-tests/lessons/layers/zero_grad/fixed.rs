use shapewise::prelude::*;

pub fn main() {
    let mut w = tensor!([] = 3.0).requires_grad();
    let mut optimizer = optim::Sgd::new(0.25);
    let loss = w.square();
    optimizer.step(&mut w, &loss.backward());
    assert_eq!(w.item(), 1.5);
}
