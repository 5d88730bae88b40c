//! A loss has a short name, and is a method of the prediction.
use shapewise::prelude::*;

axes! { B = 2 }

fn main() {
    let (y, target) = (arange(B), zeros(B));
    let loss = y.mse_loss(&target);
    println!("{loss:?}");
}
