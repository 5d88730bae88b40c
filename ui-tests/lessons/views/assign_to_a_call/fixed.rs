use shapewise::prelude::*;

axes! { B = 2, T = 2 }

pub fn main() {
    let (mut y, row) = (zeros((B, T)), ones(T));
    tensor!(y.view_mut().select(B, 0).assign(row));
    assert_eq!(y.to_vec(), [1.0, 1.0, 0.0, 0.0]);
}
