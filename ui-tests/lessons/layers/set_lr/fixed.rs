use shapewise::prelude::*;

pub fn main() {
    let mut optimizer = optim::Adam::new(0.1);
    optimizer.set_learning_rate(0.01);
    assert_eq!(optimizer.learning_rate(), 0.01);
}
