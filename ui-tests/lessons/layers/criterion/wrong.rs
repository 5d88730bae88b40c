//! A loss has no state, so it is a method of the prediction.
use shapewise::prelude::*;

axes! { F = 2 }

fn main() {
    let (y, target) = (tensor!([F] = [1.0, 3.0]), zeros(F));
    let loss = nn::MSELoss::new();
}
