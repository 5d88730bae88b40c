//! Average each sequence over its real positions. There are two mistakes.
//! Chapter: Catching what names let through.
use shapewise::prelude::*;

axes! { B, T }

fn pool(x: &Tensor![B, T], is_real: &Tensor![B, T; bool]) -> Tensor![B] {
    tensor!((x * is_real).mean(T))
}

fn main() {
    let x = tensor!([B, T] = [[1.0, 2.0, 3.0], [4.0, 9.0, 9.0]]);
    let is_real = tensor!([B, T; bool] = [[true, true, true], [true, false, false]]);
    assert_ignores_padding(pool, &x, &is_real, T);
    assert_eq!(pool(&x, &is_real).to_vec(), [2.0, 4.0]);
}
