use shapewise::prelude::*;

axes! { T = 2 }

pub fn main() {
    let x = tensor!([T] = [-2.0, 8.0]);
    let y = x.clamp(0.0, 6.0);
    assert_eq!(y.to_vec(), [0.0, 6.0]);
}
