//! Training or evaluation is an argument of each forward pass, so it cannot be left on.
use shapewise::prelude::*;

axes! { F = 3 }

fn main() {
    let model = nn::Dropout::new(0.5);
    model.eval();
}
