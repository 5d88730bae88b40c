use shapewise::prelude::*;

axes! { N = 2 }

pub fn main() {
    let y = tensor!(eye([N, Twin<N>]));
    assert_eq!(y.to_vec(), [1.0, 0.0, 0.0, 1.0]);
}
