use shapewise::prelude::*;

axes! { B }

pub fn main() {
    let x = tensor!([B] = [1.0, 3.0]).requires_grad();
    let slope = x.square().sum(B).grad(&x);
    assert_eq!(slope.to_vec(), [2.0, 6.0]);
}
