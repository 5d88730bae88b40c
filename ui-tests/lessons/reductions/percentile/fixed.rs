use shapewise::prelude::*;

axes! { N = 5 }

pub fn main() {
    let x = arange(N);
    let y = x.quantile(N, 0.75);
    assert_eq!(y.to_vec(), [3.0]);
}
