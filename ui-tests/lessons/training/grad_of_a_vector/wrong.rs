//! Only a scalar has a gradient.
use shapewise::prelude::*;

axes! { B }

fn main() {
    let x = tensor!([B] = [1.0, 3.0]).requires_grad();
    let slope = x.square().grad(&x);
    println!("{slope}");
}
