//! Dropout has to be told whether the model is training.
use shapewise::prelude::*;

axes! { D = 2 }

fn main() {
    let (dropout, x) = (nn::Dropout::new(0.5), ones(D));
    let y = tensor!(dropout.forward(&(x + 1.0).relu()));
}
