use shapewise::prelude::*;

axes! { F = 2 }

pub fn main() {
    let (y, target) = (tensor!([F] = [1.0, 3.0]), zeros(F));
    let loss = y.mse(&target);
    assert_eq!(loss.item(), 5.0);
}
