use shapewise::prelude::*;

axes! { N = 3, Kind }

pub fn main() {
    let x = tensor!([N] = [4.0, 1.0, 4.0]);
    let y = x.unique(N, Kind);
    assert_eq!(y.to_vec(), [1.0, 4.0]);
}
