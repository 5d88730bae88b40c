use shapewise::prelude::*;

pub fn main() {
    let rate: f32 = 0.5;
    let optimizer = optim::Sgd::new(f64::from(rate));
    assert_eq!(optimizer.learning_rate(), 0.5);
}
