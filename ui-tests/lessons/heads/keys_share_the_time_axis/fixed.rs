use shapewise::prelude::*;

axes! { T = 2, S = 2, D = 4 }

pub fn main() {
    let x = ones((T, D));
    let keys = x.rename(T, S);
    let y = tensor!(x.attention(keys, keys, D, S));
    assert_eq!(y.to_vec(), [1.0; 8]);
}
