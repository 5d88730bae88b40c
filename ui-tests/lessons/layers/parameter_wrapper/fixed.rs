use shapewise::prelude::*;

axes! { D = 2 }

pub fn main() {
    let y = zeros(D).requires_grad();
    assert!(y.is_tracked());
}
