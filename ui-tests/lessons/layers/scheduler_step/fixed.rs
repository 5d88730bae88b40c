use shapewise::prelude::*;

pub fn main() {
    let schedule = optim::Schedule::linear(1.0, 0.0, 4);
    let (mut w, mut optimizer) = (tensor!([] = 3.0).requires_grad(), optim::Sgd::new(schedule));
    let loss = w.square();
    optimizer.step(&mut w, &loss.backward());
    assert_eq!(optimizer.learning_rate(), 0.75);
}
