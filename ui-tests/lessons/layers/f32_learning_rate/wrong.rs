//! A learning rate is an `f64`, whatever the elements of the model are.
use shapewise::prelude::*;

fn main() {
    let rate: f32 = 0.5;
    let optimizer = optim::Sgd::new(rate);
}
