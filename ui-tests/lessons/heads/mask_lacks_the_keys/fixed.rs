use shapewise::prelude::*;

axes! { B, T, S, D = 1 }

pub fn main() {
    let x = tensor!([B, T, D] = [[[9.0], [2.0], [2.0]]]);
    let (keys, mask) = (x.rename(T, S), tensor!([B, T; bool] = [[false, true, true]]));
    let mask = mask.rename(T, S);
    let y = x.attention_with(&keys, &keys, D, T, S, Attend::new().causal().visible(&mask));
    assert_eq!(y.to_vec(), [0.0, 2.0, 2.0]);
}
