use shapewise::prelude::*;

axes! { B = 2 }

pub fn main() {
    let (y, target) = (arange(B), zeros(B));
    let loss = y.mse(&target);
    assert_eq!(loss.item(), 0.5);
}
